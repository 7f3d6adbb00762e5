//! The host's side of `strided.cuh`: the axes that a kernel walks, and how they are passed to it.

use super::runtime::Launch;
use crate::base::{Layout, PerAxis};
use smallvec::SmallVec;

/// Some axes of a shape, innermost first, with the strides of several operands along them. There is at least one.
pub(super) struct Walk {
    pub sizes: PerAxis<usize>,
    /// For each operand.
    pub strides: SmallVec<[PerAxis<isize>; 8]>,
}

impl Walk {
    /// The given axes of `shape`, which each layout broadcasts to. Neighbours become one where every layout allows it.
    pub fn new(shape: &[usize], innermost_first: impl IntoIterator<Item = usize>, layouts: &[&Layout]) -> Walk {
        let mut walk = Walk { sizes: PerAxis::new(), strides: layouts.iter().map(|_| PerAxis::new()).collect() };
        for axis in innermost_first.into_iter().filter(|&axis| shape[axis] != 1) {
            let own = layouts.iter().map(|layout| layout.broadcast_stride(axis, shape.len()));
            let continues = |last: usize| {
                let size = walk.sizes[last] as isize;
                walk.strides.iter().zip(own.clone()).all(|(strides, own)| strides[last].checked_mul(size) == Some(own))
            };
            match walk.sizes.len().checked_sub(1) {
                Some(last) if continues(last) => walk.sizes[last] *= shape[axis],
                _ => {
                    walk.sizes.push(shape[axis]);
                    walk.strides.iter_mut().zip(own).for_each(|(strides, own)| strides.push(own));
                }
            }
        }
        walk.pad_to(1);
        walk
    }

    pub fn rank(&self) -> usize {
        self.sizes.len()
    }

    pub fn count(&self) -> usize {
        self.sizes.iter().product()
    }

    /// Adds axes of size 1, up to a power of two that is at least `rank`. One kernel then serves several ranks.
    pub fn pad_to(&mut self, rank: usize) {
        let rank = self.rank().max(rank).next_power_of_two();
        self.sizes.resize(rank, 1);
        self.strides.iter_mut().for_each(|strides| strides.resize(rank, 0));
    }

    pub fn swap(&mut self, axis: usize, other: usize) {
        self.sizes.swap(axis, other);
        self.strides.iter_mut().for_each(|strides| strides.swap(axis, other));
    }

    /// Puts the axes of `outer`, which has the same operands, after these.
    pub fn extend(&mut self, outer: &Walk) {
        self.sizes.extend_from_slice(&outer.sizes);
        self.strides.iter_mut().zip(&outer.strides).for_each(|(strides, outer)| strides.extend_from_slice(outer));
    }
}

/// The value of `WIDE_INDEX` for a kernel that visits `count` elements of these layouts.
pub(super) fn needs_wide_index(count: usize, layouts: &[&Layout]) -> bool {
    const NARROW: usize = i32::MAX as usize;
    let reach = |layout: &Layout| {
        let along = layout.axes().map(|(size, stride)| size.saturating_sub(1).saturating_mul(stride.unsigned_abs()));
        along.fold(0, usize::saturating_add)
    };
    count > NARROW || layouts.iter().any(|layout| reach(layout) > NARROW)
}

/// The multiplier and the shift of a `Divisor`, by Granlund and Montgomery's method. A wide kernel reads neither.
fn reciprocal(size: usize) -> [u32; 2] {
    let size = size.min(1 << 31) as u64;
    let power = size.next_power_of_two();
    [(((power - size) << 32) / size + 1) as u32, power.ilog2()]
}

impl Launch<'_> {
    /// An `Extents` with as many axes.
    pub fn extents(&mut self, sizes: &[usize]) -> &mut Self {
        self.structure(|launch| {
            for size in sizes.iter().map(|&size| size.max(1)) {
                launch.size(size).value(reciprocal(size));
            }
        })
    }

    /// A `Strides` with as many axes.
    pub fn strides(&mut self, strides: &[isize]) -> &mut Self {
        self.structure(|launch| {
            for &stride in strides {
                launch.value(stride as i64);
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplying_by_a_reciprocal_divides() {
        let greatest = i32::MAX as u64;
        for size in (1..300).chain([65_535, 65_536, 65_537, 1_000_003, (1 << 30) + 1, greatest]) {
            let [multiplier, shift] = reciprocal(size as usize).map(u64::from);
            let last_multiple = greatest / size * size;
            for number in [0, 1, size - 1, size, last_multiple - 1, last_multiple, greatest] {
                assert_eq!((((number * multiplier) >> 32) + number) >> shift, number / size, "{number} / {size}");
            }
        }
    }

    #[test]
    fn axes_merge_only_where_every_layout_allows() {
        let (whole, bias) = (Layout::contiguous(&[2, 3, 1, 4]), Layout::contiguous(&[4]));
        let walk = Walk::new(&whole.shape, (0..4).rev(), &[&whole, &bias]);
        assert_eq!((&*walk.sizes, &*walk.strides[0], &*walk.strides[1]), (&[4, 6][..], &[1, 4][..], &[1, 0][..]));
    }
}
