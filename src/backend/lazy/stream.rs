//! One stream of work: what is pending on it, and when that runs.

use super::{
    LazyStats,
    graph::{Goal, Pending},
    plan::PlanCache,
    run::{interrupted, run},
    value::Handle,
};
use crate::{
    backend::{AnyDevice, Array, Backend},
    base::Result,
};
use std::{
    fmt,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

/// The most calls that wait to run, and so the greatest depth of a graph.
const MOST_PENDING: usize = 8192;
/// The most memory that stays allocated only because a waiting call will read it.
const MOST_PINNED_BYTES: usize = 512 << 20;

/// The back end behind a [`super::Lazy`].
pub(super) struct Stream {
    pub device: AnyDevice,
    /// Tells two streams apart in a message.
    number: u64,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub pending: Pending,
    pub stats: LazyStats,
    /// What was pinned when that was last measured, and all that has been uploaded since.
    pub pinned_bytes: usize,
    plans: PlanCache,
}

impl Stream {
    pub fn new(device: AnyDevice) -> Stream {
        static STREAMS: AtomicU64 = AtomicU64::new(0);
        Stream { device, number: STREAMS.fetch_add(1, Ordering::Relaxed), state: Mutex::default() }
    }

    pub fn inner(&self) -> &dyn Backend {
        self.device.backend()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Computes these arrays together, and gives them as arrays of the inner device.
    pub fn resolve(&self, arrays: &[&Array]) -> Result<Vec<Array>> {
        let values = arrays.iter().filter_map(|array| Handle::value_of(array));
        let waiting: Vec<_> = values.filter(|value| value.is_pending()).collect();
        if !waiting.is_empty() {
            self.state().compute(Goal::Values(&waiting), self.inner());
        }
        let resolved = |array: &&Array| {
            let buffer = match Handle::value_of(array) {
                Some(value) => value.contents().clone().ok_or_else(interrupted)??,
                None => self.inner().alloc(array.buffer.byte_len())?,
            };
            Ok(Array { buffer, layout: array.layout.clone(), dtype: array.dtype })
        };
        arrays.iter().map(resolved).collect()
    }
}

impl State {
    /// Runs the calls that `goal` needs, and forgets those that nothing needs.
    pub fn compute(&mut self, goal: Goal, inner: &dyn Backend) {
        let work;
        (work, self.pending) = self.pending.split(goal);
        if !work.graph.calls.is_empty() {
            let plan = self.plans.plan(&work, &mut self.stats);
            run(inner, &plan, &work, &mut self.stats);
        }
        self.pinned_bytes = self.pending.graph.pinned_bytes();
    }

    /// Keeps the stream within its caps: by forgetting dead calls if that frees half the room, or else by running.
    pub fn make_room(&mut self, inner: &dyn Backend) {
        let fills = |state: &State, share: usize| {
            state.pending.graph.calls.len() >= MOST_PENDING / share || state.pinned_bytes >= MOST_PINNED_BYTES / share
        };
        if fills(self, 1) {
            self.compute(Goal::Values(&[]), inner);
            if fills(self, 2) {
                self.compute(Goal::Everything, inner);
            }
        }
    }
}

impl fmt::Display for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lazy:{}({})", self.number, self.device)
    }
}
