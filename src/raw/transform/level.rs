//! One call of a transform.

use crate::{
    backend::{Array, Buffer},
    base::{DType, Error, Layout, error},
    raw::{
        DynTensor,
        tape::{Order, grad_mode},
    },
};
use std::{
    cell::RefCell,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

thread_local! {
    /// The levels whose functions are running on this thread, innermost last.
    static RUNNING: RefCell<Vec<Level>> = const { RefCell::new(Vec::new()) };
}

/// A call of `vmap`, or of a function in forward mode. A tensor's outermost layer is of its latest level.
#[derive(Clone)]
pub(crate) struct Level(Arc<State>);

struct State {
    order: Order,
    /// How many items a `vmap` has.
    count: Option<usize>,
    /// How many times its function is running now.
    calls: AtomicUsize,
    /// What its tensors have for memory, so that no way of reading one can give wrong values.
    no_memory: Arc<dyn Buffer>,
}

impl PartialEq for Level {
    fn eq(&self, other: &Level) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Level {
    pub fn of_items(count: usize) -> Level {
        Level::new(Some(count), differs_by_item())
    }

    pub fn of_tangents() -> Level {
        let fault = error!(Autograd, "forward mode cannot follow a write to this tensor's memory. `detach` it first.");
        Level::new(None, fault)
    }

    fn new(count: Option<usize>, fault: Error) -> Level {
        let no_memory = Array::faulted(fault, Layout::scalar(), DType::U8).buffer;
        Level(Arc::new(State { order: Order::next(), count, calls: 0.into(), no_memory }))
    }

    pub fn order(&self) -> Order {
        self.0.order
    }

    /// The number of items, or `None` in forward mode.
    pub fn count(&self) -> Option<usize> {
        self.0.count
    }

    pub(super) fn no_memory(&self) -> Arc<dyn Buffer> {
        self.0.no_memory.clone()
    }

    /// Whether ops on this thread compute this level's tangents. A `no_grad` within its function stops them.
    pub(super) fn has_tangents_on(&self) -> bool {
        self.0.count.is_none()
            && self.0.calls.load(Ordering::Relaxed) > 0
            && grad_mode::guards().latest < Some(self.order())
    }

    /// This level if it can go around these tensors, and otherwise a new one of as many items.
    pub fn around<'a>(&self, tensors: impl IntoIterator<Item = &'a DynTensor>) -> Level {
        let mut layers = tensors.into_iter().filter_map(DynTensor::layer);
        match self.count() {
            Some(count) if layers.any(|layer| layer.level.order() >= self.order()) => Level::of_items(count),
            _ => self.clone(),
        }
    }

    /// Runs the level's function.
    pub fn run<T>(&self, function: impl FnOnce() -> T) -> T {
        let mut nesting = Nesting::current();
        nesting.levels.push(self.clone());
        nesting.resume(function)
    }
}

pub(super) fn differs_by_item() -> Error {
    error!(
        Value,
        "the tensor was made within `vmap`, so it has values for each item and cannot be read as one. Return it from \
         the mapped function, and read the result."
    )
}

/// The transforms that some code runs within.
#[derive(Clone)]
pub(crate) struct Nesting {
    levels: Vec<Level>,
    guards: grad_mode::Guards,
}

impl Nesting {
    pub fn current() -> Nesting {
        Nesting { levels: RUNNING.with_borrow(Vec::clone), guards: grad_mode::guards() }
    }

    /// Each `vmap` among them.
    pub fn maps(self) -> impl Iterator<Item = Level> {
        self.levels.into_iter().filter(|level| level.count().is_some())
    }

    /// Runs `body` within these transforms and no others, even if they have ended.
    pub fn resume<T>(&self, body: impl FnOnce() -> T) -> T {
        struct Restore(Nesting);
        impl Drop for Restore {
            fn drop(&mut self) {
                grad_mode::replace_guards(self.0.guards);
                for level in RUNNING.replace(std::mem::take(&mut self.0.levels)) {
                    level.0.calls.fetch_sub(1, Ordering::Relaxed);
                }
            }
        }
        for level in &self.levels {
            level.0.calls.fetch_add(1, Ordering::Relaxed);
        }
        let (levels, guards) = (RUNNING.replace(self.levels.clone()), grad_mode::replace_guards(self.guards));
        let _restore = Restore(Nesting { levels, guards });
        body()
    }
}
