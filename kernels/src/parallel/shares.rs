//! Deals out a job's tasks.
//!
//! Each thread starts on a stretch of its own, and then helps with the others'. So from one op to the next it meets
//! the same part of a tensor, which may still be in its core's caches, and it reads that part in one long run.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Beyond this, threads share stretches, since each looks at all of them before it stops.
const MOST_STRETCHES: usize = 16;

/// The next task of a stretch. It has a cache line to itself.
#[repr(align(128))]
struct Cursor(AtomicUsize);

/// The cursors, for one job at a time.
pub(super) struct Cursors([Cursor; MOST_STRETCHES]);

impl Cursors {
    pub const fn new() -> Self {
        Self([const { Cursor(AtomicUsize::new(0)) }; MOST_STRETCHES])
    }

    /// Starts a job. The last one's shares must be out of use.
    pub fn share_out(&self, tasks: usize, threads: usize) -> Shares<'_> {
        let shares = Shares { cursors: &self.0[..threads.min(tasks).clamp(1, MOST_STRETCHES)], tasks };
        for (stretch, cursor) in shares.cursors.iter().enumerate() {
            cursor.0.store(shares.start_of(stretch), Relaxed);
        }
        shares
    }
}

/// The tasks of a job that have yet to be claimed.
pub(super) struct Shares<'a> {
    cursors: &'a [Cursor],
    tasks: usize,
}

impl Shares<'_> {
    fn start_of(&self, stretch: usize) -> usize {
        let count = self.cursors.len();
        self.tasks / count * stretch + stretch.min(self.tasks % count)
    }

    /// Claims tasks, one as each is asked for, on behalf of the thread with this number.
    pub fn claims(&self, thread: usize) -> impl Iterator<Item = usize> {
        let count = self.cursors.len();
        (0..count).flat_map(move |turn| {
            let stretch = (thread + turn) % count;
            let (cursor, end) = (&self.cursors[stretch].0, self.start_of(stretch + 1));
            std::iter::from_fn(move || {
                cursor.fetch_update(Relaxed, Relaxed, |next| (next < end).then(|| next + 1)).ok()
            })
        })
    }

    /// Gives up the tasks that have not been claimed.
    pub fn abandon(&self) {
        self.cursors.iter().for_each(|cursor| cursor.0.store(self.tasks, Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_starts_on_its_own_stretch_and_then_takes_what_is_left() {
        let cursors = Cursors::new();
        let shares = cursors.share_out(8, 3);
        assert_eq!(shares.claims(0).take(2).collect::<Vec<_>>(), [0, 1]);
        assert_eq!(shares.claims(2).collect::<Vec<_>>(), [6, 7, 2, 3, 4, 5]);
        assert_eq!(shares.claims(1).count(), 0);
    }

    #[test]
    fn any_one_thread_can_claim_every_task() {
        let cursors = Cursors::new();
        for (tasks, threads) in (0..40).flat_map(|tasks| [1, 2, 7, 100].map(|threads| (tasks, threads))) {
            let mut claimed: Vec<_> = cursors.share_out(tasks, threads).claims(threads - 1).collect();
            claimed.sort_unstable();
            assert!(claimed.into_iter().eq(0..tasks), "{tasks} tasks on {threads} threads");
        }
    }
}
