//! Convolution where each output channel reads one input channel.
//!
//! An image is first staged: padded, and dealt into one grid for each phase of the stride. With the output's rows at
//! the grids' pitch, each tap then reads at a fixed distance from the position that it adds to. So the whole image is
//! one long loop of whole vectors, however narrow its rows.

use super::Sizes;
use super::patches::{gather, scatter_add};
use crate::matmul::{Real, dot, product_of};
use crate::parallel::{chunks, for_each_chunk, items_per_task};
use crate::scratch::Scratch;
use crate::simd::{Isa, MAX_LANES, Simd, Vector, with_simd};

/// With more outputs than this to each input channel, a matrix product is faster.
const MAX_GROUP_OUTPUTS: usize = 4;
/// The vectors of output that are summed side by side.
const VECTORS: usize = 4;

pub(super) struct Depthwise<'a> {
    sizes: &'a Sizes,
    isa: Isa,
    output: [usize; 2],
    /// The rows and the pitch of a grid.
    grid: [usize; 2],
    /// The length of an output image at that pitch, in whole steps of the loop.
    span: usize,
    /// For each tap, where it starts reading in the staged image.
    offsets: Scratch<usize>,
}

impl<'a> Depthwise<'a> {
    /// `None` where this is not the way to run the convolution.
    pub fn new(sizes: &'a Sizes) -> Option<Self> {
        let Sizes { image, stride, padding, dilation, kernel, .. } = *sizes;
        let grid = [0, 1].map(|axis| (image[axis] + 2 * padding[axis]).div_ceil(stride[axis]));
        // A huge stride or dilation would stage mostly zeros.
        let compact = product_of(&[stride[0], stride[1], grid[0], grid[1]]) / 16 <= sizes.pixels() + sizes.positions();
        if sizes.group_inputs > 1 || sizes.group_outputs > MAX_GROUP_OUTPUTS || !compact {
            return None;
        }
        let output = sizes.output();
        let span = (output[0] * grid[1]).next_multiple_of(VECTORS * MAX_LANES);
        let mut this = Self { sizes, isa: Isa::current(), output, grid, span, offsets: Scratch::new(sizes.taps()) };
        for tap in 0..sizes.taps() {
            this.offsets[tap] =
                this.row_start(tap / kernel[1] * dilation[0]) + this.column_start(tap % kernel[1] * dilation[1]);
        }
        Some(this)
    }

    /// A pixel of the padded image is staged at the sum of this and [`Self::column_start`].
    fn row_start(&self, row: usize) -> usize {
        let [down, across] = self.sizes.stride;
        (row % down * across * self.grid[0] + row / down) * self.grid[1]
    }

    fn column_start(&self, column: usize) -> usize {
        let across = self.sizes.stride[1];
        column % across * self.grid[0] * self.grid[1] + column / across
    }

    /// Room for a staged image, all zeros. The loops may run past its last grid.
    fn staged<T: Real>(&self) -> Scratch<T> {
        let grids = product_of(&self.sizes.stride) * product_of(&self.grid);
        zeros(grids + self.grid[1] + VECTORS * MAX_LANES)
    }

    /// Calls `visit(pixel, staged position, count)` for each run of pixels, a stride apart, that are staged together.
    #[inline(always)]
    fn for_each_run(&self, mut visit: impl FnMut(usize, usize, usize)) {
        let Sizes { image: [height, width], stride: [down, across], padding, .. } = *self.sizes;
        for column in 0..across.min(width) {
            let (column_start, count) = (self.column_start(padding[1] + column), (width - column).div_ceil(across));
            for first_row in 0..down.min(height) {
                let start = self.row_start(padding[0] + first_row) + column_start;
                for (index, row) in (first_row..height).step_by(down).enumerate() {
                    visit(row * width + column, start + index * self.grid[1], count);
                }
            }
        }
    }

    #[inline(always)]
    fn stage<T: Real, S: Simd>(&self, simd: S, image: &[T], staged: &mut [T]) {
        self.for_each_run(
            #[inline(always)]
            |pixel, start, count| gather(simd, &image[pixel..], self.sizes.stride[1], &mut staged[start..][..count]),
        );
    }

    /// Copies the rows of an output image from one pitch to another.
    #[inline(always)]
    fn repitch<T: Real, S: Simd>(&self, simd: S, source: &[T], from: usize, target: &mut [T], to: usize) {
        for row in 0..self.output[0] {
            gather(simd, &source[row * from..], 1, &mut target[row * to..][..self.output[1]]);
        }
    }

    /// The work of one input channel of one image.
    fn work(&self) -> usize {
        self.sizes.group_outputs * self.span * self.sizes.taps().div_ceil(2)
    }

    pub fn convolve<T: Real>(&self, input: &[T], weight: &[T], bias: Option<&[T]>, output: &mut [T]) {
        let Sizes { batch, groups, group_outputs, .. } = *self.sizes;
        let (pixels, positions, taps) = (self.sizes.pixels(), self.sizes.positions(), self.sizes.taps());
        let per_task = items_per_task(batch * groups, self.work());
        for_each_chunk(chunks(output, per_task * group_outputs * positions), |task, part| {
            let (mut staged, mut sums) = (self.staged(), Scratch::new(self.span));
            with_simd!(self.isa, |simd| {
                for (unit, outputs) in (task * per_task..).zip(part.chunks_mut(group_outputs * positions)) {
                    self.stage(simd, &input[unit * pixels..], &mut staged);
                    for (channel, output) in (unit % groups * group_outputs..).zip(outputs.chunks_mut(positions)) {
                        let bias = bias.map_or(T::ZERO, |bias| bias[channel]);
                        correlate(simd, &staged, &self.offsets, &weight[channel * taps..], bias, &mut sums);
                        self.repitch(simd, &sums, self.grid[1], output, self.output[1]);
                    }
                }
            });
        });
    }

    pub fn input_gradient<T: Real>(&self, gradient: &[T], weight: &[T], result: &mut [T]) {
        let Sizes { batch, groups, group_outputs, stride, .. } = *self.sizes;
        let (pixels, positions, taps) = (self.sizes.pixels(), self.sizes.positions(), self.sizes.taps());
        let per_task = items_per_task(batch * groups, self.work());
        for_each_chunk(chunks(result, per_task * pixels), |task, part| {
            let (mut staged, mut pitched) = (self.staged(), zeros(self.span));
            let (staged, pitched) = (&mut *staged, &mut *pitched);
            part.fill(T::ZERO);
            with_simd!(self.isa, |simd| {
                for (unit, image) in (task * per_task..).zip(part.chunks_mut(pixels)) {
                    for member in 0..group_outputs {
                        let gradient = &gradient[(unit * group_outputs + member) * positions..];
                        self.repitch(simd, gradient, self.output[1], pitched, self.grid[1]);
                        let weights = &weight[(unit % groups * group_outputs + member) * taps..];
                        for (&offset, &weight) in self.offsets.iter().zip(weights) {
                            for (sum, &value) in staged[offset..].iter_mut().zip(&*pitched) {
                                *sum += weight * value;
                            }
                        }
                    }
                    self.for_each_run(
                        #[inline(always)]
                        |pixel, start, count| {
                            scatter_add(simd, &staged[start..][..count], stride[1], &mut image[pixel..])
                        },
                    );
                    staged.fill(T::ZERO);
                }
            });
        });
    }

    pub fn weight_gradient<T: Real>(&self, gradient: &[T], input: &[T], result: &mut [T]) {
        let Sizes { batch, groups, group_outputs, .. } = *self.sizes;
        let (pixels, positions, taps) = (self.sizes.pixels(), self.sizes.positions(), self.sizes.taps());
        let per_task = items_per_task(groups, batch * self.work());
        for_each_chunk(chunks(result, per_task * group_outputs * taps), |task, part| {
            let (mut staged, mut pitched) = (self.staged(), zeros(self.span));
            let (staged, pitched) = (&mut *staged, &mut *pitched);
            part.fill(T::ZERO);
            with_simd!(self.isa, |simd| {
                for (group, group_sums) in (task * per_task..).zip(part.chunks_mut(group_outputs * taps)) {
                    for unit in (group..batch * groups).step_by(groups) {
                        self.stage(simd, &input[unit * pixels..], staged);
                        for (channel, sums) in (unit * group_outputs..).zip(group_sums.chunks_mut(taps)) {
                            self.repitch(simd, &gradient[channel * positions..], self.output[1], pitched, self.grid[1]);
                            for (sum, &offset) in sums.iter_mut().zip(self.offsets.iter()) {
                                *sum += dot(simd, &staged[offset..][..self.span], pitched);
                            }
                        }
                    }
                }
            });
        });
    }
}

fn zeros<T: Real>(len: usize) -> Scratch<T> {
    let mut scratch = Scratch::new(len);
    scratch.fill(T::ZERO);
    scratch
}

/// Writes `bias` plus the weighted sum of `staged` shifted by each offset.
#[inline(always)]
fn correlate<T: Real, S: Simd>(simd: S, staged: &[T], offsets: &[usize], weights: &[T], bias: T, output: &mut [T]) {
    let lanes = T::Vector::<S>::LANES;
    for (step, output) in output.chunks_exact_mut(VECTORS * lanes).enumerate() {
        let mut sums = [T::Vector::<S>::splat(simd, bias); VECTORS];
        for (&offset, &weight) in offsets.iter().zip(weights) {
            let values = &staged[step * VECTORS * lanes + offset..][..VECTORS * lanes];
            for (vector, sum) in sums.iter_mut().enumerate() {
                *sum = T::Vector::<S>::load(simd, &values[vector * lanes..]).mul_add(Vector::splat(simd, weight), *sum);
            }
        }
        for (vector, sum) in sums.into_iter().enumerate() {
            sum.store(&mut output[vector * lanes..]);
        }
    }
}
