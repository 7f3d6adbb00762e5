//! NumPy's basic indexing, as run-time values.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

/// One entry of a slice given at run time. Indices and ranges convert into it.
///
/// The meaning is NumPy's: negative positions count from the end, and ranges are clamped to the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SliceEntry {
    /// One position. The axis is dropped.
    Index(isize),
    /// Every `step`th position from `start` up to, but not including, `end`. A negative step walks backwards.
    Range {
        /// The first position, or `None` for the end of the axis that the step starts from.
        start: Option<isize>,
        /// The position to stop before, or `None` to run off the axis.
        end: Option<isize>,
        /// The distance between positions. It must not be zero.
        step: isize,
    },
    /// A new axis of size 1.
    NewAxis,
    /// All the axes that the other entries leave.
    Ellipsis,
}

impl From<isize> for SliceEntry {
    fn from(index: isize) -> SliceEntry {
        SliceEntry::Index(index)
    }
}

impl From<RangeFull> for SliceEntry {
    fn from(_: RangeFull) -> SliceEntry {
        SliceEntry::Range { start: None, end: None, step: 1 }
    }
}

impl From<Range<isize>> for SliceEntry {
    fn from(range: Range<isize>) -> SliceEntry {
        SliceEntry::Range { start: Some(range.start), end: Some(range.end), step: 1 }
    }
}

impl From<RangeFrom<isize>> for SliceEntry {
    fn from(range: RangeFrom<isize>) -> SliceEntry {
        SliceEntry::Range { start: Some(range.start), end: None, step: 1 }
    }
}

impl From<RangeTo<isize>> for SliceEntry {
    fn from(range: RangeTo<isize>) -> SliceEntry {
        SliceEntry::Range { start: None, end: Some(range.end), step: 1 }
    }
}

/// A range clamped to an axis. `start` means nothing when `len` is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SliceRange {
    pub start: usize,
    pub len: usize,
    pub step: isize,
}

impl SliceRange {
    pub const fn span(start: usize, len: usize) -> SliceRange {
        SliceRange { start, len, step: 1 }
    }

    /// Applies NumPy's rules. `step` must not be zero.
    pub const fn clamped(start: Option<isize>, end: Option<isize>, step: isize, size: usize) -> SliceRange {
        let (low, high) = if step > 0 { (0, size as i128) } else { (-1, size as i128 - 1) };
        let (first, past) = if step > 0 { (low, high) } else { (high, low) };
        let first = clamp_position(start, first, size, low, high);
        let past = clamp_position(end, past, size, low, high);
        let distance = if step > 0 { past - first } else { first - past };
        if distance <= 0 {
            return SliceRange::span(0, 0);
        }
        SliceRange { start: first as usize, len: (distance as usize).div_ceil(step.unsigned_abs()), step }
    }
}

const fn clamp_position(position: Option<isize>, default: i128, size: usize, low: i128, high: i128) -> i128 {
    let Some(position) = position else { return default };
    let position = if position < 0 { position as i128 + size as i128 } else { position as i128 };
    if position < low {
        low
    } else if position > high {
        high
    } else {
        position
    }
}

/// `index` as a position below `size`, counting from the end when it is negative.
pub(crate) const fn resolve_index(index: isize, size: usize) -> Option<usize> {
    if index < 0 {
        size.checked_sub(index.unsigned_abs())
    } else if (index as usize) < size {
        Some(index as usize)
    } else {
        None
    }
}
