//! Whether ops on this thread are recorded.

use super::Order;
use std::{cell::Cell, marker::PhantomData};

thread_local! {
    /// A count rather than a flag, so that guards may be dropped in any order.
    static PAUSES: Cell<usize> = const { Cell::new(0) };
    static GUARDS: Cell<Guards> = const { Cell::new(Guards { open: 0, latest: None }) };
}

/// The pauses that a user has asked for. These stop tangents too, which a backward pass must not.
#[derive(Clone, Copy)]
pub(in crate::raw) struct Guards {
    open: usize,
    /// When the last of them began.
    pub latest: Option<Order>,
}

/// Whether ops on this thread record what gradients need.
///
/// ```
/// assert!(dimwise::is_grad_enabled());
/// assert!(!dimwise::no_grad(dimwise::is_grad_enabled));
/// ```
#[inline]
pub fn is_grad_enabled() -> bool {
    PAUSES.get() == 0
}

/// Runs `body` without recording, so its results are not tracked and nothing is saved for a backward pass.
///
/// Within [`jvp`](crate::autograd::jvp), its results are constants too.
///
/// It acts on this thread only. An op never runs another rayon job while it waits for its own threads, so the mode
/// cannot leak into one.
///
/// ```
/// use dimwise::{Cpu, DType, DynTensor, no_grad};
/// let w = DynTensor::ones(&[2], DType::F32, &Cpu)?.requires_grad()?;
/// assert!(!no_grad(|| w.mul(2.0))?.is_tracked());
/// # Ok::<(), dimwise::Error>(())
/// ```
#[doc(alias = "inference_mode")]
pub fn no_grad<T>(body: impl FnOnce() -> T) -> T {
    let _guard = NoGradGuard::new();
    body()
}

/// [`no_grad`] until the guard is dropped. It is not `Send`, since it acts on the thread that made it.
///
/// ```
/// let guard = dimwise::NoGradGuard::new();
/// assert!(!dimwise::is_grad_enabled());
/// drop(guard);
/// assert!(dimwise::is_grad_enabled());
/// ```
#[derive(Debug)]
#[must_use = "recording resumes as soon as the guard is dropped"]
pub struct NoGradGuard {
    began: Order,
    earlier: Option<Order>,
    _on_one_thread: PhantomData<*const ()>,
}

static_assertions::assert_not_impl_any!(NoGradGuard: Send);

impl NoGradGuard {
    /// Stops recording on this thread.
    pub fn new() -> NoGradGuard {
        PAUSES.set(PAUSES.get() + 1);
        let (Guards { open, latest }, began) = (GUARDS.get(), Order::next());
        GUARDS.set(Guards { open: open + 1, latest: Some(began) });
        NoGradGuard { began, earlier: latest, _on_one_thread: PhantomData }
    }
}

impl Default for NoGradGuard {
    fn default() -> NoGradGuard {
        NoGradGuard::new()
    }
}

impl Drop for NoGradGuard {
    fn drop(&mut self) {
        PAUSES.set(PAUSES.get().saturating_sub(1));
        let Guards { open, latest } = GUARDS.get();
        let latest = if latest == Some(self.began) { self.earlier } else { latest };
        GUARDS.set(Guards { open: open.saturating_sub(1), latest: latest.filter(|_| open > 1) });
    }
}

pub(in crate::raw) fn guards() -> Guards {
    GUARDS.get()
}

pub(in crate::raw) fn replace_guards(guards: Guards) -> Guards {
    GUARDS.replace(guards)
}

/// Runs `body` with recording on or off, whatever it was outside.
pub(crate) fn with_grad_mode<T>(enabled: bool, body: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            PAUSES.set(self.0);
        }
    }
    let _restore = Restore(PAUSES.replace(usize::from(!enabled)));
    body()
}
