//! One worker's part of a batch.

use std::ops::Range;

/// One of several consecutive parts of a range. Their lengths differ by one at most, and the longer ones come first.
///
/// ```
/// # use dimwise::optim::Shard;
/// assert_eq!([0, 1, 2].map(|index| Shard::new(index, 3).of(8)), [0..3, 3..6, 6..8]);
/// assert!(Shard::new(2, 3).of(2).is_empty());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// The part with this `index`, counting from 0, out of `count`.
    ///
    /// # Panics
    /// If there is no such part.
    #[track_caller]
    pub fn new(index: usize, count: usize) -> Shard {
        assert!(index < count, "Shard: there is no part {index} of {count}, as they count from 0");
        Shard { index, count }
    }

    /// This part of `0..len`.
    pub fn of(self, len: usize) -> Range<usize> {
        let start = |index: usize| index * (len / self.count) + index.min(len % self.count);
        start(self.index)..start(self.index + 1)
    }
}
