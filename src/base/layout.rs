//! Where each element of a tensor lies in its buffer. Views only edit this.

use super::{Result, ShapeText, SliceRange, error};
use crate::sorting::sort_by_number;
use smallvec::{SmallVec, smallvec};

/// One value for each axis, off the heap at the usual ranks.
pub(crate) type PerAxis<T> = SmallVec<[T; INLINE_RANK]>;
const INLINE_RANK: usize = 6;
pub(crate) type Shape = PerAxis<usize>;

/// Element `(i, j, ..)` lies at `offset + i * strides[0] + j * strides[1] + ..`, counted in elements.
///
/// The product of the non-zero sizes fits in `isize`: see [`element_count`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub strides: PerAxis<isize>,
    pub offset: usize,
}

/// Copies a few values. A call of `memcpy`, which `from_slice` makes, would show in the cost of a tiny op.
#[inline]
pub(crate) fn per_axis<T: Copy + Default>(values: &[T]) -> PerAxis<T> {
    if values.len() > INLINE_RANK {
        return PerAxis::from_slice(values);
    }
    PerAxis::from_buf_and_len(std::array::from_fn(|axis| values.get(axis).copied().unwrap_or_default()), values.len())
}

/// The number of elements in `shape`, or an error where positions in it could overflow.
#[inline]
pub(crate) fn element_count(shape: &[usize]) -> Result<usize> {
    match shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1))) {
        Some(count) if isize::try_from(count).is_ok() => Ok(if shape.contains(&0) { 0 } else { count }),
        _ => Err(error!(Shape, "shape {} has more elements than can be addressed", ShapeText::unnamed(shape))),
    }
}

/// Stretches `shape` to cover `other`. On a clash, gives the axis at fault counted from the right, from 1.
#[inline]
pub(crate) fn broadcast_shapes(shape: &mut Shape, other: &[usize]) -> Result<(), usize> {
    if shape.is_empty() {
        *shape = per_axis(other);
        return Ok(());
    }
    if let Some(missing @ 1..) = other.len().checked_sub(shape.len()) {
        shape.insert_from_slice(0, &other[..missing]);
    }
    for (from_right, (size, &wanted)) in shape.iter_mut().rev().zip(other.iter().rev()).enumerate() {
        if *size == 1 {
            *size = wanted;
        } else if wanted != 1 && wanted != *size {
            return Err(from_right + 1);
        }
    }
    Ok(())
}

impl Clone for Layout {
    fn clone(&self) -> Layout {
        Layout { shape: per_axis(&self.shape), strides: per_axis(&self.strides), ..*self }
    }
}

impl Layout {
    /// Row-major. `shape` must have passed [`element_count`].
    #[inline]
    pub fn contiguous(shape: &[usize]) -> Layout {
        Layout::dense(shape, (0..shape.len()).rev())
    }

    /// Of rank 0.
    #[inline(always)]
    pub fn scalar() -> Layout {
        Layout { shape: Shape::new(), strides: PerAxis::new(), offset: 0 }
    }

    /// Without gaps, with the axes nested in the order given.
    #[inline]
    pub fn dense(shape: &[usize], innermost_first: impl Iterator<Item = usize>) -> Layout {
        let mut strides = match shape.len() {
            rank @ ..=INLINE_RANK => PerAxis::from_buf_and_len([0; INLINE_RANK], rank),
            rank => smallvec![0; rank],
        };
        let mut stride = 1;
        for axis in innermost_first {
            strides[axis] = stride;
            stride *= shape[axis].max(1) as isize;
        }
        Layout { shape: per_axis(shape), strides, offset: 0 }
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub fn numel(&self) -> usize {
        self.shape.iter().product()
    }

    /// The number of elements, of which those that are broadcast from one count once.
    pub fn distinct_len(&self) -> usize {
        self.axes().map(|(size, stride)| if stride == 0 { size.min(1) } else { size }).product()
    }

    /// The number of elements, if they lie in row-major order without gaps. A layout with none may give `None`.
    #[inline]
    pub fn contiguous_len(&self) -> Option<usize> {
        let (mut len, mut sizes, mut strides) = (1, &self.shape[..], &self.strides[..]);
        while let ([outer_sizes @ .., size], [outer_strides @ .., stride]) = (sizes, strides) {
            if *stride != len as isize && *size != 1 {
                return None;
            }
            (len, sizes, strides) = (len * size, outer_sizes, outer_strides);
        }
        Some(len)
    }

    /// Compares without a call of `memcmp`, which would show in the cost of a tiny op.
    #[inline]
    pub fn has_shape(&self, shape: &[usize]) -> bool {
        self.rank() == shape.len() && self.shape.iter().zip(shape).all(|(own, size)| own == size)
    }

    /// Whether this is `other` but for the offset.
    #[inline]
    pub fn is_shifted(&self, other: &Layout) -> bool {
        self.has_shape(&other.shape) && self.strides.iter().zip(&other.strides).all(|(own, stride)| own == stride)
    }

    /// The size and stride of each axis.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements lie in row-major order without gaps, at any offset.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.contiguous_len().is_some() || self.shape.contains(&0)
    }

    /// Whether the elements lie without gaps, with the axes nested in the order given.
    pub fn is_nested(&self, innermost_first: impl Iterator<Item = usize>) -> bool {
        let mut expected = 1;
        for axis in innermost_first {
            if self.shape[axis] != 1 && self.strides[axis] != expected {
                return self.numel() == 0;
            }
            expected *= self.shape[axis] as isize;
        }
        true
    }

    /// Whether some order of the axes is contiguous.
    pub fn is_dense(&self) -> bool {
        self.is_contiguous() || self.is_nested(self.memory_order().into_iter())
    }

    /// The axes from the smallest stride to the largest.
    pub fn memory_order(&self) -> PerAxis<usize> {
        let mut order: PerAxis<usize> = (0..self.rank()).rev().collect();
        sort_by_number(&mut order, |&axis| self.strides[axis].unsigned_abs() as u64);
        order
    }

    /// False only when every element certainly has a place of its own.
    pub fn may_overlap(&self) -> bool {
        if self.is_contiguous() {
            return false;
        }
        let mut reach = 0;
        for axis in self.memory_order().into_iter().filter(|&axis| self.shape[axis] > 1) {
            let stride = self.strides[axis].unsigned_abs();
            if stride <= reach {
                return true;
            }
            reach += stride * (self.shape[axis] - 1);
        }
        false
    }

    /// Whether every element lies in a buffer of `len` elements.
    pub fn fits(&self, len: usize) -> bool {
        let (mut lowest, mut highest) = (self.offset as i128, self.offset as i128);
        for (size, stride) in self.axes() {
            let Some(last) = size.checked_sub(1) else { return true };
            let reach = (last as i128).saturating_mul(stride as i128);
            let end = if reach < 0 { &mut lowest } else { &mut highest };
            *end = end.saturating_add(reach);
        }
        lowest >= 0 && highest < len as i128
    }

    /// The stride along `axis` of a shape of rank `rank` that this layout is broadcast to.
    pub fn broadcast_stride(&self, axis: usize, rank: usize) -> isize {
        match (axis + self.rank()).checked_sub(rank) {
            Some(own) if self.shape[own] != 1 => self.strides[own],
            _ => 0,
        }
    }

    /// Stretched to `shape`, which it must broadcast to.
    pub fn expanded(&self, shape: &[usize]) -> Layout {
        let strides = (0..shape.len()).map(|axis| self.broadcast_stride(axis, shape.len())).collect();
        Layout { shape: Shape::from_slice(shape), strides, offset: self.offset }
    }

    /// Axis `i` of the result is axis `order[i]` of this.
    pub fn permuted(&self, order: &[usize]) -> Layout {
        let (shape, strides) = order.iter().map(|&axis| (self.shape[axis], self.strides[axis])).unzip();
        Layout { shape, strides, offset: self.offset }
    }

    /// The same elements in row-major order under another shape, where strides can say that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Layout> {
        let mut result = Layout { offset: self.offset, ..Layout::contiguous(shape) };
        if self.is_contiguous() {
            return Some(result);
        }
        // New axes are cut, innermost first, from runs of old axes that step through memory evenly.
        let mut old_axes = self.axes().rev().filter(|&(size, _)| size != 1);
        let (mut run_left, mut stride) = (1, 1);
        for (&size, new_stride) in shape.iter().zip(&mut result.strides).rev() {
            while run_left % size != 0 {
                let (old_size, old_stride) = old_axes.next()?;
                if run_left == 1 {
                    stride = old_stride;
                } else if old_stride != stride * run_left as isize {
                    return None;
                }
                run_left *= old_size;
            }
            *new_stride = stride;
            stride *= size as isize;
            run_left /= size;
        }
        Some(result)
    }

    /// Keeps `range` of `axis`. The range must lie within the axis.
    pub fn narrow(&mut self, axis: usize, range: SliceRange) {
        if range.len > 0 && self.numel() > 0 {
            self.offset = self.offset.wrapping_add_signed(range.start as isize * self.strides[axis]);
        }
        if range.len > 1 {
            self.strides[axis] *= range.step;
        }
        self.shape[axis] = range.len;
    }

    /// Keeps position `index` of `axis`, and drops the axis.
    pub fn select(&mut self, axis: usize, index: usize) {
        self.narrow(axis, SliceRange::span(index, 1));
        self.remove_axis(axis);
    }

    pub fn remove_axis(&mut self, axis: usize) -> (usize, isize) {
        (self.shape.remove(axis), self.strides.remove(axis))
    }

    /// Adds an innermost axis.
    #[inline(always)]
    pub fn push_axis(&mut self, size: usize, stride: isize) {
        self.shape.push(size);
        self.strides.push(stride);
    }

    pub fn insert_axis(&mut self, axis: usize, size: usize, stride: isize) {
        self.shape.insert(axis, size);
        self.strides.insert(axis, stride);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positions(layout: &Layout) -> Vec<isize> {
        layout.axes().fold(vec![layout.offset as isize], |starts, (size, stride)| {
            starts.iter().flat_map(|start| (0..size as isize).map(move |index| start + index * stride)).collect()
        })
    }

    #[test]
    fn a_reshaped_view_keeps_every_position() {
        let base = Layout::contiguous(&[4, 6, 4]);
        let mut views =
            vec![Layout::contiguous(&[3, 4]).expanded(&[4, 3, 4]), Layout::contiguous(&[4, 3, 4]).permuted(&[2, 1, 0])];
        for range in [SliceRange::span(1, 3), SliceRange { start: 5, len: 3, step: -2 }] {
            views.push(base.clone());
            views.last_mut().unwrap().narrow(1, range);
        }
        let shapes: [&[usize]; 6] = [&[48], &[4, 12], &[12, 4], &[2, 2, 3, 2, 2], &[1, 4, 1, 3, 4, 1], &[8, 6]];
        let mut reshaped = 0;
        for (view, shape) in views.iter().flat_map(|view| shapes.map(|shape| (view, shape))) {
            if let Some(result) = view.reshaped(shape) {
                assert_eq!(positions(&result), positions(view), "{view:?} as {shape:?}");
                reshaped += 1;
            }
        }
        assert_eq!(reshaped, 10);
    }

    #[test]
    fn overlap_and_bounds_are_seen() {
        let layout =
            |strides: [isize; 2], offset| Layout { shape: smallvec![3, 3], strides: strides[..].into(), offset };
        assert!(layout([2, 1], 0).may_overlap() && layout([0, 1], 0).may_overlap());
        assert!(!layout([1, -3], 6).may_overlap());
        assert!(layout([1, -3], 6).fits(9) && !layout([1, -3], 5).fits(9) && !layout([1, -3], 6).fits(8));
        assert!(!layout([isize::MAX, isize::MAX], 0).fits(9));
    }

    #[test]
    fn an_unaddressable_shape_is_refused_even_when_empty() {
        assert!(element_count(&[usize::MAX / 2, 3]).is_err() && element_count(&[usize::MAX / 2, 0, 3]).is_err());
        assert_eq!(element_count(&[5, 0]).unwrap(), 0);
    }
}
