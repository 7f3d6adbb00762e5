//! Moves values between images and a block of their patch matrix.
//!
//! That matrix has a row for each channel and tap, and a column for each position of the window.

use std::ops::Range;

use super::Sizes;
use super::rows::Rows;
use crate::matmul::{Matrix, Real, padded_stride};
use crate::simd::Isa;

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

    /// The window takes `width` positions in each row.
    fn for_each_run(&self, width: usize, positions: Range<usize>, visit: &mut dyn FnMut(Run)) {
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
        let shape = [channels.len() / self.pixels() * self.taps(), positions.len()];
        if self.is_pointwise() {
            return Matrix::new(&channels[positions.start..], shape, self.pixels());
        }
        self.unfold_rows(isa, channels, self.output()[1], positions, buffer);
        Matrix::new(buffer, shape, padded_stride(shape[1]))
    }

    /// Unfolds into `buffer`, with `width` positions in each row. A window that passes the padding reads zeros there too.
    pub(super) fn unfold_rows<T: Real>(
        &self,
        isa: Isa,
        channels: &[T],
        width: usize,
        positions: Range<usize>,
        buffer: &mut [T],
    ) {
        let (count, taps, stride) = (channels.len() / self.pixels(), self.taps(), padded_stride(positions.len()));
        self.for_each_run(width, positions, &mut |Run { tap, columns, inside, pixel }| {
            for column in (columns.start..inside.start).chain(inside.end..columns.end) {
                for channel in 0..count {
                    buffer[(channel * taps + tap) * stride + column] = T::ZERO;
                }
            }
            let target = &mut buffer[tap * stride + inside.start..];
            self.across_channels(count, inside.len(), stride).gather(isa, &channels[pixel..], target);
        });
    }

    /// The adjoint of [`Sizes::unfold`]: adds each element of `patches` to the pixel that it would be read from.
    pub(super) fn fold<T: Real>(&self, isa: Isa, patches: &[T], positions: Range<usize>, channels: &mut [T]) {
        let (count, stride) = (channels.len() / self.pixels(), padded_stride(positions.len()));
        self.for_each_run(self.output()[1], positions, &mut |Run { tap, inside, pixel, .. }| {
            let source = &patches[tap * stride + inside.start..];
            self.across_channels(count, inside.len(), stride).scatter_add(isa, source, &mut channels[pixel..]);
        });
    }

    /// One run of `len` elements in each of `count` channels, where the block's rows are `stride` apart.
    fn across_channels(&self, count: usize, len: usize, stride: usize) -> Rows {
        Rows { count, len, dense_stride: self.taps() * stride, spread_stride: self.pixels(), step: self.stride[1] }
    }
}
