//! Memory that a routine asks for while it computes, on behalf of the work that follows.

use crate::simd::prefetch;

/// A routine that works within the nearest cache leaves the memory idle. Given these, it prefetches two spans at an
/// even pace, which a burst before or after it cannot match: that stalls as soon as the queue of misses is full.
///
/// Nothing is read, so any addresses will do.
#[derive(Clone, Copy, Debug)]
pub struct Ahead {
    /// Where each span starts.
    pub starts: [*const u8; 2],
    /// The bytes of each span that go with [`Ahead::ELEMENTS`] results.
    pub paces: [usize; 2],
}

impl Ahead {
    /// How many results a pace is counted over.
    pub const ELEMENTS: usize = 256;

    /// Asks for what goes with the result at `index`.
    #[inline(always)]
    pub(super) fn prefetch(&self, index: usize) {
        for span in 0..2 {
            prefetch(self.starts[span].wrapping_add(index.wrapping_mul(self.paces[span]) / Self::ELEMENTS));
        }
    }
}
