//! Moves values between images and a block of their patch matrix.
//!
//! That matrix has a row for each channel and tap, and a column for each position of the window.

use std::ops::Range;

use super::Sizes;
use crate::matmul::{Matrix, Real, padded_stride};
use crate::simd::{Isa, Simd, Vector, with_simd};

/// What one tap reads while the window moves along one row.
struct Run {
    tap: usize,
    /// Its columns in the block.
    columns: Range<usize>,
    /// Those of them that read the image, and not its padding.
    inside: Range<usize>,
    /// The pixel that the first of those reads.
    pixel: usize,
}

impl Sizes {
    /// Whether the patch matrix is the image itself.
    pub(super) fn is_pointwise(&self) -> bool {
        self.kernel == [1, 1] && self.stride == [1, 1] && self.padding == [0, 0]
    }

    /// The window's positions along `axis` at which tap number `tap` reads the image.
    fn inside(&self, axis: usize, tap: usize) -> Range<usize> {
        let first_to_reach = |edge: usize| edge.saturating_sub(tap * self.dilation[axis]).div_ceil(self.stride[axis]);
        first_to_reach(self.padding[axis])..first_to_reach(self.padding[axis] + self.image[axis])
    }

    #[inline(always)]
    fn for_each_run(&self, positions: Range<usize>, mut visit: impl FnMut(Run)) {
        let width = self.output()[1];
        let rows = positions.start / width..positions.end.div_ceil(width);
        let source = |axis: usize, position: usize, tap: usize| {
            position * self.stride[axis] + tap * self.dilation[axis] - self.padding[axis]
        };
        for tap in 0..self.taps() {
            let (down, across) = (tap / self.kernel[1], tap % self.kernel[1]);
            let (inside_rows, inside_columns) = (self.inside(0, down), self.inside(1, across));
            for row in rows.clone() {
                let row_start = row * width;
                let (start, end) = (positions.start.saturating_sub(row_start), width.min(positions.end - row_start));
                let inside = inside_columns.start.max(start)..inside_columns.end.min(end);
                let in_block = |column: usize| row_start + column - positions.start;
                let columns = in_block(start)..in_block(end);
                visit(if inside_rows.contains(&row) && !inside.is_empty() {
                    let pixel = source(0, row, down) * self.image[1] + source(1, inside.start, across);
                    Run { tap, columns, inside: in_block(inside.start)..in_block(inside.end), pixel }
                } else {
                    Run { tap, inside: columns.end..columns.end, columns, pixel: 0 }
                });
            }
        }
    }

    /// The patches of the images `channels` at `positions`, in `buffer` unless they are the images themselves.
    ///
    /// Rows in the buffer are [`padded_stride`] apart.
    pub(super) fn unfold<'a, T: Real>(
        &self,
        isa: Isa,
        channels: &'a [T],
        positions: Range<usize>,
        buffer: &'a mut [T],
    ) -> Matrix<'a, T> {
        let (pixels, taps, stride) = (self.pixels(), self.taps(), padded_stride(positions.len()));
        let shape = [channels.len() / pixels * taps, positions.len()];
        if self.is_pointwise() {
            return Matrix::new(&channels[positions.start..], shape, pixels);
        }
        let (count, step) = (channels.len() / pixels, self.stride[1]);
        with_simd!(isa, |simd| self.for_each_run(
            positions,
            #[inline(always)]
            |Run { tap, columns, inside, pixel }| {
                for column in (columns.start..inside.start).chain(inside.end..columns.end) {
                    for channel in 0..count {
                        buffer[(channel * taps + tap) * stride + column] = T::ZERO;
                    }
                }
                for channel in 0..count {
                    let target = &mut buffer[(channel * taps + tap) * stride..][inside.clone()];
                    gather(simd, &channels[channel * pixels + pixel..], step, target);
                }
            }
        ));
        Matrix::new(buffer, shape, stride)
    }

    /// The adjoint of [`Sizes::unfold`]: adds each element of `patches` to the pixel that it would be read from.
    pub(super) fn fold<T: Real>(&self, isa: Isa, patches: &[T], positions: Range<usize>, channels: &mut [T]) {
        let (pixels, taps, stride) = (self.pixels(), self.taps(), padded_stride(positions.len()));
        let (count, step) = (channels.len() / pixels, self.stride[1]);
        with_simd!(isa, |simd| self.for_each_run(
            positions,
            #[inline(always)]
            |Run { tap, inside, pixel, .. }| {
                for channel in 0..count {
                    let source = &patches[(channel * taps + tap) * stride..][inside.clone()];
                    scatter_add(simd, source, step, &mut channels[channel * pixels + pixel..]);
                }
            }
        ));
    }
}

/// Fills `target` with every `step`th element of `source`.
#[inline(always)]
pub(super) fn gather<T: Real, S: Simd>(simd: S, source: &[T], step: usize, target: &mut [T]) {
    let (lanes, len) = (T::Vector::<S>::LANES, target.len());
    if len < lanes || step > 2 || source.len() < step * len {
        for (index, element) in target.iter_mut().enumerate() {
            *element = source[index * step];
        }
        return;
    }
    // The last vector overlaps the one before it, which is cheaper than a partial one.
    for vector in 0..len.div_ceil(lanes) {
        let index = (vector * lanes).min(len - lanes);
        // SAFETY: `index + lanes` is at most `len`, and `source` has `step` elements for each of those.
        unsafe {
            let from = source.as_ptr().add(index * step);
            let mut values = T::Vector::<S>::read(simd, from);
            if step == 2 {
                values = even_lanes(values, Vector::read(simd, from.add(lanes)));
            }
            values.write(target.as_mut_ptr().add(index));
        }
    }
}

/// Interleaving again and again comes round to where it began, so one turn short of that is its inverse.
#[inline(always)]
fn even_lanes<V: Vector>(first: V, second: V) -> V {
    let mut pair = [first, second];
    for _ in 0..V::LANES.ilog2() {
        pair = pair[0].interleave(pair[1]);
    }
    pair[0]
}

/// Adds `source` to every `step`th element of `target`.
#[inline(always)]
pub(super) fn scatter_add<T: Real, S: Simd>(simd: S, source: &[T], step: usize, target: &mut [T]) {
    let lanes = T::Vector::<S>::LANES;
    let mut done = 0;
    if step == 1 {
        for (values, sums) in source.chunks_exact(lanes).zip(target.chunks_exact_mut(lanes)) {
            (T::Vector::<S>::load(simd, sums) + Vector::load(simd, values)).store(sums);
        }
        done = source.len() - source.len() % lanes;
    }
    for (index, &value) in source.iter().enumerate().skip(done) {
        target[index * step] += value;
    }
}
