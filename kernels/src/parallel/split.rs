//! Hands each task its own part of one or several mutable slices.

use std::marker::PhantomData;
use std::ops::Range;

use super::for_each;

/// A mutable slice that several tasks write at once, each promising to keep to its own elements.
pub struct SharedSlice<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it acts as a `&mut [T]` whose disjoint parts are sent to other threads.
unsafe impl<T: Send> Sync for SharedSlice<'_, T> {}

impl<'a, T> SharedSlice<'a, T> {
    /// Shares `slice` for as long as it is borrowed.
    pub fn new(slice: &'a mut [T]) -> Self {
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    /// The address of the first element, for tasks whose elements are not one range.
    pub fn as_mut_ptr(&self) -> *mut T {
        self.start
    }

    /// Borrows the elements in `range`.
    ///
    /// # Safety
    /// Nothing else may read or write those elements while the result lives.
    ///
    /// # Panics
    /// If `range` is not inside the slice.
    pub unsafe fn range(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len, "{range:?} is outside a slice of {}", self.len);
        // SAFETY: the range is inside the borrowed slice, and the caller has it to itself.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }
}

/// A mutable slice cut into chunks of one length, of which the last may be shorter. See [`chunks`].
pub struct Chunks<'a, T> {
    slice: SharedSlice<'a, T>,
    chunk_len: usize,
}

/// Cuts `slice` into chunks of `chunk_len` elements, for [`for_each_chunk`].
///
/// # Panics
/// If `chunk_len` is zero and the slice is not empty.
pub fn chunks<T>(slice: &mut [T], chunk_len: usize) -> Chunks<'_, T> {
    assert!(chunk_len > 0 || slice.is_empty(), "{} elements cannot be cut into empty chunks", slice.len());
    Chunks { slice: SharedSlice::new(slice), chunk_len: chunk_len.max(1) }
}

/// What [`for_each_chunk`] can deal out: [`Chunks`], and tuples, arrays and options of them.
pub trait Split: Sync {
    /// One task's share.
    type Part;

    /// The number of parts.
    fn count(&self) -> usize;

    /// The part at `index`, which is empty past the end.
    ///
    /// # Safety
    /// No index may be taken twice.
    unsafe fn part(&self, index: usize) -> Self::Part;
}

impl<'a, T: Send> Split for Chunks<'a, T> {
    type Part = &'a mut [T];

    fn count(&self) -> usize {
        self.slice.len.div_ceil(self.chunk_len)
    }

    unsafe fn part(&self, index: usize) -> Self::Part {
        let bound = |index: usize| index.saturating_mul(self.chunk_len).min(self.slice.len);
        // SAFETY: different indices give disjoint ranges, and each is taken once.
        unsafe { self.slice.range(bound(index)..bound(index.saturating_add(1))) }
    }
}

impl<S: Split> Split for Option<S> {
    type Part = Option<S::Part>;

    fn count(&self) -> usize {
        self.as_ref().map_or(0, S::count)
    }

    unsafe fn part(&self, index: usize) -> Self::Part {
        // SAFETY: the caller's promise is passed on.
        self.as_ref().map(|split| unsafe { split.part(index) })
    }
}

impl<S: Split, const N: usize> Split for [S; N] {
    type Part = [S::Part; N];

    fn count(&self) -> usize {
        self.iter().map(S::count).max().unwrap_or(0)
    }

    unsafe fn part(&self, index: usize) -> Self::Part {
        // SAFETY: the caller's promise is passed on.
        self.each_ref().map(|split| unsafe { split.part(index) })
    }
}

macro_rules! split_tuple {
    ($($member:ident $position:tt),+) => {
        impl<$($member: Split),+> Split for ($($member,)+) {
            type Part = ($($member::Part,)+);

            fn count(&self) -> usize {
                0$(.max(self.$position.count()))+
            }

            unsafe fn part(&self, index: usize) -> Self::Part {
                // SAFETY: the caller's promise is passed on.
                unsafe { ($(self.$position.part(index),)+) }
            }
        }
    };
}

split_tuple!(A 0, B 1);
split_tuple!(A 0, B 1, C 2);
split_tuple!(A 0, B 1, C 2, D 3);

/// Calls `task(i, part)` in parallel, where `part` holds chunk `i` of every slice in `split`.
///
/// A slice with fewer chunks than the others gives empty ones.
///
/// ```
/// use dimwise_kernels::parallel::{chunks, for_each_chunk};
///
/// let (mut rows, mut sums) = ([1, 2, 3, 4, 5, 6], [0; 2]);
/// for_each_chunk((chunks(&mut rows, 3), chunks(&mut sums, 1)), |_, (row, sum)| {
///     sum[0] = row.iter().sum();
///     row.reverse();
/// });
/// assert_eq!((rows, sums), ([3, 2, 1, 6, 5, 4], [6, 15]));
/// ```
pub fn for_each_chunk<S: Split>(split: S, task: impl Fn(usize, S::Part) + Sync) {
    // SAFETY: `for_each` gives each index once, and `split` is consumed here.
    let run = |index| task(index, unsafe { split.part(index) });
    match split.count() {
        1 => run(0),
        count => for_each(count, &run),
    }
}
