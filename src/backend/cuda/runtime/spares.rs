//! Small buffers that a stream has finished with. Taking one spares two calls of the driver, which together cost about
//! as much as the launch of a small op. Reuse needs no wait, since later work on the stream follows the earlier.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// The work on a larger buffer hides the driver's time.
const LARGEST: usize = 2 << 20;
/// What a spare is counted as at least, since the driver rounds sizes up.
const SMALLEST: usize = 512;
const MOST_HELD: usize = 128 << 20;
const MOST_SIZES: usize = 4096;

#[derive(Default)]
pub(super) struct Spares(Mutex<Held>);

#[derive(Default)]
struct Held {
    /// Addresses, by their exact size: a sanitizer then still sees an access past the end.
    by_size: HashMap<usize, Vec<u64>>,
    bytes: usize,
}

impl Spares {
    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, bytes: usize) -> Option<u64> {
        let mut held = self.held();
        let address = held.by_size.get_mut(&bytes)?.pop()?;
        held.bytes -= bytes.max(SMALLEST);
        Some(address)
    }

    /// Keeps a buffer if it is small, and calls `free` for each that is not kept.
    pub fn offer(&self, address: u64, bytes: usize, free: impl Fn(u64)) {
        if bytes > LARGEST {
            return free(address);
        }
        let mut held = self.held();
        // Sizes that keep changing, as in a growing cache, would fill the room with spares that nothing wants.
        if held.bytes + bytes > MOST_HELD || held.by_size.len() > MOST_SIZES {
            std::mem::take(&mut *held).by_size.into_values().flatten().for_each(free);
        }
        held.bytes += bytes.max(SMALLEST);
        held.by_size.entry(bytes).or_default().push(address);
    }

    pub fn release(&self, free: impl Fn(u64)) {
        std::mem::take(&mut *self.held()).by_size.into_values().flatten().for_each(free);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    #[test]
    fn each_buffer_is_reused_or_freed_exactly_once() {
        let (spares, freed) = (Spares::default(), RefCell::new(Vec::new()));
        let free = |address| freed.borrow_mut().push(address);
        spares.offer(0, 100, free);
        assert_eq!([spares.take(99), spares.take(100), spares.take(100)], [None, Some(0), None]);
        for address in 1..200 {
            spares.offer(address, LARGEST - 100 + address as usize, free);
            assert!(spares.held().bytes <= MOST_HELD);
        }
        spares.release(free);
        freed.borrow_mut().sort();
        assert_eq!(*freed.borrow(), Vec::from_iter(1..200));
    }
}
