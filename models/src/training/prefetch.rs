//! Working ahead on threads, in an order that does not depend on them.

use std::sync::mpsc::{Receiver, sync_channel};
use std::{collections::VecDeque, ops::Range};
use std::{panic, thread, thread::JoinHandle};

/// How many finished items a worker queues. It holds one more while it waits for room.
const QUEUED: usize = 1;

/// An item for each step, in order. The workers take the steps in turn.
pub(super) struct Prefetch<T> {
    steps: Range<u64>,
    /// The first makes the next step's item.
    workers: VecDeque<(Receiver<T>, JoinHandle<()>)>,
}

impl<T: Send + 'static> Prefetch<T> {
    /// Each of the threads gets a clone of `make`.
    pub fn new(steps: Range<u64>, threads: usize, make: impl FnMut(u64) -> T + Clone + Send + 'static) -> Self {
        let worker = |first: u64| {
            let (own, mut make) = ((first..steps.end).step_by(threads), make.clone());
            let (sender, receiver) = sync_channel(QUEUED);
            // Sending fails once the reader has gone.
            (receiver, thread::spawn(move || drop(own.map(&mut make).try_for_each(|item| sender.send(item)))))
        };
        Prefetch { workers: steps.clone().take(threads).map(worker).collect(), steps }
    }
}

impl<T> Iterator for Prefetch<T> {
    type Item = (u64, T);

    fn next(&mut self) -> Option<(u64, T)> {
        let step = self.steps.next()?;
        let (receiver, worker) = self.workers.pop_front()?;
        let Ok(item) = receiver.recv() else {
            self.steps.start = self.steps.end;
            panic::resume_unwind(worker.join().expect_err("a worker stops early only by panicking"));
        };
        self.workers.push_back((receiver, worker));
        Some((step, item))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.steps.size_hint()
    }
}

impl<T> Drop for Prefetch<T> {
    fn drop(&mut self) {
        // All the receivers go first, so that the workers stop together. A panic in an item that was never read is lost.
        let workers = Vec::from_iter(self.workers.drain(..).map(|(_, worker)| worker));
        workers.into_iter().for_each(|worker| drop(worker.join()));
    }
}
