//! Max pooling that says where each maximum was, or whose windows are uneven, and its inverse.

use super::{PoolSettings, pool::Slide, window::Window};
use crate::{
    backend::{Combine, Distribution, Reduction},
    base::{Class, DType, Layout, Result, Shape, element_count, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, Rng, map, op},
};

impl DynTensor {
    /// As [`DynTensor::max_pool1d`], with the i64 position of each maximum.
    /// See [`crate::Tensor::max_pool1d_with_indices`].
    ///
    /// # Errors
    /// As for [`DynTensor::max_pool2d`].
    #[track_caller]
    pub fn max_pool1d_with_indices(&self, window: impl Into<PoolSettings>) -> Result<(DynTensor, DynTensor)> {
        op("max_pool1d_with_indices", || self.sliding_maxima(1, window.into()))
    }

    /// As [`DynTensor::max_pool2d`], with the i64 position of each maximum in its image, in row-major order.
    /// See [`crate::Tensor::max_pool2d_with_indices`].
    ///
    /// # Errors
    /// As for [`DynTensor::max_pool2d`].
    #[track_caller]
    pub fn max_pool2d_with_indices(&self, window: impl Into<PoolSettings>) -> Result<(DynTensor, DynTensor)> {
        op("max_pool2d_with_indices", || self.sliding_maxima(2, window.into()))
    }

    /// As [`DynTensor::max_pool3d`], with the i64 position of each maximum in its volume, in row-major order.
    /// See [`crate::Tensor::max_pool3d_with_indices`].
    ///
    /// # Errors
    /// As for [`DynTensor::max_pool2d`].
    #[track_caller]
    pub fn max_pool3d_with_indices(&self, window: impl Into<PoolSettings>) -> Result<(DynTensor, DynTensor)> {
        op("max_pool3d_with_indices", || self.sliding_maxima(3, window.into()))
    }

    /// The largest value in each bin of the last axes, which become `sizes`, and its position.
    /// See [`crate::Tensor::adaptive_max_pool`].
    ///
    /// # Errors
    /// If the tensor is not `Float`, there are no sizes or more than axes, or a new or an old size is 0.
    #[track_caller]
    pub fn adaptive_max_pool(&self, sizes: &[usize]) -> Result<(DynTensor, DynTensor)> {
        op("adaptive_max_pool", || {
            let first = self.first_pooled(sizes)?;
            self.maxima_among(first, &|axis| {
                let (old, bins) = (self.shape()[axis], sizes[axis - first]);
                let longest = old / bins + if old.is_multiple_of(bins) { 0 } else { 2 };
                let member = composite!(Int, |bin, slot, old, bins| {
                    (bin * old / bins + slot).min(((bin + 1.0) * old - 1.0) / bins)
                });
                let (bin, slot) = (self.counting(bins, 1)?, self.counting(longest, 0)?);
                map(member, [bin.into(), slot.into(), old.into(), bins.into()])
            })
        })
    }

    /// The largest value in windows of `kernel` that lie at random steps, so that the last axes become `sizes`, and its
    /// position. See [`crate::Tensor::fractional_max_pool`].
    ///
    /// # Errors
    /// As for [`DynTensor::adaptive_max_pool`], and unless there is a kernel size above 0 for each size, and that many
    /// different windows fit.
    #[track_caller]
    pub fn fractional_max_pool(
        &self,
        kernel: &[usize],
        sizes: &[usize],
        rng: &mut Rng,
    ) -> Result<(DynTensor, DynTensor)> {
        op("fractional_max_pool", || {
            let shape = [&self.shape()[..self.first_pooled(sizes)?], &[sizes.len()]].concat();
            self.fractional_max_pool_at(kernel, sizes, &self.drawn_for(Distribution::Uniform, &shape, DType::F32, rng)?)
        })
    }

    /// As [`DynTensor::fractional_max_pool`], with its draws given: `phases` has the axes that are not pooled, and then
    /// a number in `[0, 1)` for each that is.
    ///
    /// # Errors
    /// As for that, and if `phases` is not `Float` or has another shape.
    #[track_caller]
    pub fn fractional_max_pool_at(
        &self,
        kernel: &[usize],
        sizes: &[usize],
        phases: &DynTensor,
    ) -> Result<(DynTensor, DynTensor)> {
        op("fractional_max_pool", || {
            let (first, shape) = (self.first_pooled(sizes)?, self.describe());
            ensure!(kernel.len() == sizes.len(), Value, "the kernel {kernel:?} does not match the sizes {sizes:?}");
            let wanted = [&self.shape()[..first], &[sizes.len()]].concat();
            phases.require("the phases", &[Class::Float])?;
            ensure!(phases.shape() == wanted, Shape, "the phases must be {wanted:?}, not {}", phases.describe());
            let phases = phases.detach().in_precision(DType::F64)?;
            self.maxima_among(first, &|axis| {
                let (old, count, kernel) = (self.shape()[axis], sizes[axis - first], kernel[axis - first]);
                ensure!(
                    kernel > 0 && kernel <= old && count - 1 <= old - kernel,
                    Shape,
                    "{count} different windows of {kernel} do not fit axis {} of {shape}",
                    self.axis_name(axis)
                );
                let member = composite!(Int, |window, slot, last, room, phase: Float, step: Float| {
                    let start = ((window.cast(DType::F64) + phase) * step).trunc() - (phase * step).trunc();
                    window.eq(last).select(room, start.cast(DType::I64).min(room)) + slot
                });
                let mut own = Shape::from_slice(&self.shape()[..first]);
                own.resize(axis + 2, 1);
                let phase = phases.narrowed(first, axis - first, 1).reshaped(&own)?.into();
                let (window, slot) = (self.counting(count, 1)?.into(), self.counting(kernel, 0)?.into());
                let step = (old - kernel) as f64 / (count - 1).max(1) as f64;
                map(member, [window, slot, (count - 1).into(), (old - kernel).into(), phase, step.into()])
            })
        })
    }

    /// Zeros whose last axes are `sizes`, with each of these values at its position in `indices`.
    /// See [`crate::Tensor::max_unpool`].
    ///
    /// # Errors
    /// If the tensor is not `Float`, there are no sizes or more than axes, a new or an old size is 0, or `indices` is
    /// not `Int`, has another shape or holds a value out of range.
    #[track_caller]
    pub fn max_unpool(&self, indices: &DynTensor, sizes: &[usize]) -> Result<DynTensor> {
        op("max_unpool", || {
            let (first, shape, found) = (self.first_pooled(sizes)?, self.describe(), indices.describe());
            ensure!(indices.shape() == self.shape(), Shape, "the indices are {found}, but the values are {shape}");
            let lead = &self.shape()[..first];
            let zeros = self.constant(&[lead, &[element_count(sizes)?]].concat(), 0.0)?;
            let (indices, values) = (indices.merged_from(first)?, self.merged_from(first)?);
            zeros.scattered(Combine::Replace, first, &indices, false, &values)?.reshaped(&[lead, sizes].concat())
        })
    }

    /// The first of the axes that get `sizes`.
    fn first_pooled(&self, sizes: &[usize]) -> Result<usize> {
        self.require("the tensor", &[Class::Float])?;
        ensure!(!sizes.is_empty(), Value, "there must be a size for at least one axis");
        self.first_resized(sizes)
    }

    fn sliding_maxima(&self, axes: usize, settings: PoolSettings) -> Result<(DynTensor, DynTensor)> {
        let (slides, first) = (self.slides_for_maxima(axes, settings)?, self.rank() - axes);
        self.maxima_among(first, &|axis| {
            let Slide { size, window: Window { kernel, stride, padding, dilation }, count, .. } = slides[axis - first];
            // Only a dilation longer than the axis can step over all of it.
            ensure!(
                dilation <= size || padding == 0,
                Shape,
                "with padding, a dilation of {dilation} could miss all of axis {} of {}",
                self.axis_name(axis),
                self.describe()
            );
            let member = composite!(Int, |window, slot, stride, padding, dilation, last| {
                let start = window * stride - padding;
                let first_inside = ((-start).max(0.0) + dilation - 1.0) / dilation;
                start + slot.max(first_inside).min((last - start) / dilation) * dilation
            });
            let (window, slot) = (self.counting(count, 1)?.into(), self.counting(kernel, 0)?.into());
            map(member, [window, slot, stride.into(), padding.into(), dilation.into(), (size - 1).into()])
        })
    }

    /// The largest value in each window over the axes from `first` on, and its row-major position among them.
    ///
    /// `members` gives an axis's positions as `(.., window, slot)`, where `..` broadcasts to the axes before it. A
    /// short window repeats a member. The last axis goes first, so that of equal values the first in row-major order
    /// wins.
    fn maxima_among(
        &self,
        first: usize,
        members: &dyn Fn(usize) -> Result<DynTensor>,
    ) -> Result<(DynTensor, DynTensor)> {
        let (mut largest, mut found, mut inner) = (self.detach(), None::<DynTensor>, 1);
        for axis in (first..self.rank()).rev() {
            let members = members(axis)?;
            let (lead, windows) = members.shape().split_at(members.rank() - 2);
            let (windows, mut shape) = ([windows[0], windows[1]], Shape::from_slice(largest.shape()));
            shape[axis] = element_count(&windows)?;
            let mut upright = Shape::from_slice(lead);
            upright.push(shape[axis]);
            upright.resize(lead.len() + self.rank() - axis, 1);
            let members = members.reshaped(&upright)?.expanded(&shape)?;

            let candidates = largest.gathered(axis, &members, false)?.unmerged(axis, windows)?;
            let slot = candidates.reduced(Reduction::ArgMax, &[axis + 1])?;
            let winner = members.unmerged(axis, windows)?.gathered(axis + 1, &slot, false)?.squeezed(&[axis + 1])?;
            if axis > first {
                largest = largest.gathered(axis, &winner, false)?;
            }
            found = Some(match found {
                Some(within) => {
                    let within = within.gathered(axis, &winner, false)?;
                    let nested = composite!(Int, |outer, size, within| outer * size + within);
                    map(nested, [winner.into(), inner.into(), within.into()])?
                }
                None => winner,
            });
            inner *= self.shape()[axis];
        }
        let found = found.expect("an axis is pooled");
        let values = self.merged_from(first)?.gathered(first, &found.merged_from(first)?, false)?;
        Ok((values.reshaped(found.shape())?, found))
    }

    /// The i64 values `0..count` on this tensor's device, along an axis that `after` axes of size 1 follow.
    pub(super) fn counting(&self, count: usize, after: usize) -> Result<DynTensor> {
        let mut shape = Shape::from_elem(1, after + 1);
        shape[0] = element_count(&[count])?;
        let positions = Layout::contiguous(&shape);
        Elementwise::over(&shape, self.device(), composite!(Int, |i| i), &mut [Operand::iota(&positions)])?.run()
    }
}
