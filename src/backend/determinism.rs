//! The switch that every device reads before it lets timing decide anything.

use std::sync::atomic::{AtomicBool, Ordering};

static DETERMINISTIC: AtomicBool = AtomicBool::new(false);

/// Says whether devices must run each op in the same way every time. It is off at first, and holds for all threads.
///
/// While it is on, no kernel is chosen by timing it, and no earlier such choice is used. The CPU gives the same bits
/// either way, so there it only makes the times of a program's first steps steadier. A GPU then uses no float atomics.
///
/// ```
/// dimwise::set_deterministic(true);
/// assert!(dimwise::is_deterministic());
/// ```
#[doc(alias = "use_deterministic_algorithms")]
pub fn set_deterministic(deterministic: bool) {
    DETERMINISTIC.store(deterministic, Ordering::Relaxed);
}

/// Whether [`set_deterministic`] is on.
///
/// ```
/// dimwise::set_deterministic(false);
/// assert!(!dimwise::is_deterministic());
/// ```
#[inline]
pub fn is_deterministic() -> bool {
    DETERMINISTIC.load(Ordering::Relaxed)
}
