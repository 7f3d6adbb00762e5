//! Counting values into bins. Real totals are kept in f64, and rounded once.

use super::Ties;
use crate::{
    backend::Combine,
    base::{Class, DType, Layout, Result, Shape, ShapeText, element_count, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, map, op},
};

/// What each bin of a histogram holds.
///
/// ```
/// # use dimwise::prelude::*;
/// let (x, edges) = (tensor![0.5, 2.0], tensor![0.0, 1.0, 3.0]);
/// assert_close!(x.histogram(Dyn, &edges, None, Tally::Density)?, tensor![0.5, 0.25]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tally {
    /// How many values fall in it, or the sum of their weights.
    #[default]
    Count,
    /// Its share of the total count over its width, so that the histogram integrates to 1.
    Density,
}

impl DynTensor {
    /// How often each number from 0 occurs, or the sum of its `weights`. See [`Tensor::bincount`](crate::Tensor::bincount).
    ///
    /// There are at least `bins`, and enough for the largest number.
    ///
    /// # Errors
    /// If the tensor is not `Int`, a number is negative, or the weights are `Bool` or differ in shape or device. Also
    /// within a `vmap` or on `Meta`, since the size of the result depends on the data.
    #[track_caller]
    pub fn bincount(&self, bins: usize, weights: Option<&DynTensor>) -> Result<DynTensor> {
        op("bincount", || {
            self.require("the tensor", &[Class::Int])?;
            let needs_more = self.ge(bins.min(i64::MAX as usize))?.count_true()? > 0;
            let bins = if needs_more { self.amax_all()?.item::<i64>()? as usize + 1 } else { bins };
            self.counted_into(bins, weights)
        })
    }

    /// As [`DynTensor::bincount`], with exactly `bins`.
    #[track_caller]
    pub(crate) fn counted_into(&self, bins: usize, weights: Option<&DynTensor>) -> Result<DynTensor> {
        op("bincount", || {
            let weights = match weights {
                Some(weights) => flat_weights(weights, self, self.shape(), &[Class::Float, Class::Int])?,
                None => DynTensor::ones(&[], DType::I64, self.device())?,
            };
            let dtype = if weights.dtype().is_int() { DType::I64 } else { weights.dtype() };
            let wide = if dtype.is_int() { dtype } else { DType::F64 };
            let (totals, index) = (DynTensor::zeros(&[bins], wide, self.device())?, self.reshaped(&[self.numel()])?);
            totals.scattered(Combine::Add, 0, &index, false, &weights)?.in_precision(dtype)
        })
    }

    /// How many values fall in each of `bins` equal parts of `range`. See [`Tensor::histc`](crate::Tensor::histc).
    ///
    /// # Errors
    /// If the tensor is not `Float`, there are no bins, or the range is not finite or runs backwards.
    #[track_caller]
    pub fn histc(&self, bins: usize, range: Option<(f64, f64)>) -> Result<DynTensor> {
        op("histc", || {
            // In the data's own precision, 0.7 is seven tenths of the way from 0 to 1, and so starts a bin.
            let [low, high] = limits(self, bins, range, 1.0)?.map(|end| end.in_precision(self.dtype().accumulator()));
            let bin = composite!(Float, |x, low, high, bins: Int| {
                // A power of two keeps the differences and their multiples in range.
                let unit = low.abs().max(high.abs()).gt(1e18).select(2_f64.powi(-64), 1.0);
                let inside = (x * unit - low * unit) * bins.cast(DType::F64) / (high * unit - low * unit);
                (x.ge(low) & x.le(high)).select(inside.cast(DType::I64).min(bins - 1.0), bins)
            });
            let index = map(bin, [self.detach().into(), low?.into(), high?.into(), bins.into()])?;
            index.counted_into(bins.saturating_add(1), None)?.narrowed(0, 0, bins).cast(self.dtype())
        })
    }

    /// The edges of `bins` equal parts of `range`. See [`Tensor::histogram_edges`](crate::Tensor::histogram_edges).
    ///
    /// # Errors
    /// As for [`DynTensor::histc`].
    #[track_caller]
    pub fn histogram_edges(&self, bins: usize, range: Option<(f64, f64)>) -> Result<DynTensor> {
        op("histogram_edges", || {
            let [low, high] = limits(self, bins, range, 0.5)?;
            // Each half counts from its own end, so that the extremes are inside.
            let edge = composite!(Float, |i: Int, low, high, bins| {
                let (i, width) = (i.cast(DType::F64), (high - low) / bins);
                (i * 2.0).le(bins).select(low + i * width, high - (bins - i) * width)
            });
            let positions = Layout::contiguous(&[element_count(&[bins.saturating_add(1)])?]);
            let operands = &mut [Operand::iota(&positions), low.into(), high.into(), bins.into()];
            Elementwise::new(edge, operands)?.storing(self.dtype()).run()
        })
    }

    /// The tally of the values between each two of the rising `edges`. See [`Tensor::histogram`](crate::Tensor::histogram).
    ///
    /// # Errors
    /// If an operand is not `Float` or is on another device, the edges are not a vector of at least two, or the weights
    /// have another shape.
    #[track_caller]
    pub fn histogram(&self, edges: &DynTensor, weights: Option<&DynTensor>, tally: Tally) -> Result<DynTensor> {
        op("histogram", || self.unsqueezed(self.rank())?.histogramdd(&[edges], weights, tally))
    }

    /// The histogram of points whose coordinates lie along the last axis, with `edges` for each coordinate.
    /// See [`Tensor::histogramdd`](crate::Tensor::histogramdd).
    ///
    /// # Errors
    /// As for [`DynTensor::histogram`], where the weights lack the last axis, and if that is not as long as `edges`.
    #[track_caller]
    pub fn histogramdd(&self, edges: &[&DynTensor], weights: Option<&DynTensor>, tally: Tally) -> Result<DynTensor> {
        op("histogramdd", || {
            self.require("the tensor", &[Class::Float])?;
            let (last, given, points) = (self.axis(-1)?, edges.len(), self.describe());
            ensure!(
                self.shape()[last] == given,
                Shape,
                "{given} vectors of edges do not fit the last axis of {points}"
            );
            let mut shape = Shape::new();
            for edges in edges {
                let is_vector = edges.rank() == 1 && edges.numel() > 1;
                ensure!(is_vector, Shape, "the edges must be a vector of at least two, not {}", edges.describe());
                shape.push(edges.numel() - 1);
            }
            let weights = match weights {
                Some(weights) => flat_weights(weights, self, &self.shape()[..last], &[Class::Float])?,
                None => self.constant(&[], 1.0)?,
            };
            let (cells, index) = (element_count(&shape)?, cell_of_each_point(self, edges)?);
            let totals = DynTensor::zeros(&[cells + 1], DType::F64, self.device())?;
            let mut totals =
                totals.scattered(Combine::Add, 0, &index, false, &weights)?.narrowed(0, 1, cells).reshaped(&shape)?;
            if tally == Tally::Density {
                totals = totals.div(totals.sum_all()?)?;
                for (axis, edges) in edges.iter().enumerate() {
                    let (edges, bins) = (edges.detach().in_precision(DType::F64)?, shape[axis]);
                    let widths = edges.narrowed(0, 1, bins).sub(edges.narrowed(0, 0, bins))?;
                    totals = totals.div(widths.along_axis(axis, given)?)?;
                }
            }
            totals.in_precision(self.dtype())
        })
    }
}

/// The row-major number of each point's cell, counting from 1. A point outside them all gets 0.
fn cell_of_each_point(points: &DynTensor, edges: &[&DynTensor]) -> Result<DynTensor> {
    let count = element_count(&points.shape()[..points.rank() - 1])?;
    let points = points.detach().reshaped(&[count, edges.len()])?;
    let mut cells = DynTensor::ones(&[count], DType::I64, points.device())?;
    for (axis, edges) in edges.iter().enumerate() {
        let (x, bins) = (points.narrowed(1, axis, 1).squeezed(&[1])?, edges.numel() - 1);
        let (bin, [low, high]) = (x.bucketize(edges, Ties::After)?, [0, bins].map(|end| edges.narrowed(0, end, 1)));
        let within = composite!(Float, |x, low, high, cell: Int, bin: Int, bins: Int| {
            (cell.gt(0.0) & x.ge(low) & x.le(high)).select((cell - 1.0) * bins + bin.min(bins), 0.0)
        });
        cells = map(within, [x.into(), low.into(), high.into(), cells.into(), bin.into(), bins.into()])?;
    }
    Ok(cells)
}

fn flat_weights(weights: &DynTensor, values: &DynTensor, shape: &[usize], kinds: &[Class]) -> Result<DynTensor> {
    weights.require("the tensor of weights", kinds)?;
    weights.require_device_of(values)?;
    let (given, counted) = (weights.describe(), ShapeText::unnamed(shape));
    ensure!(weights.shape() == shape, Shape, "the weights are {given}, but what is counted is {counted}");
    weights.reshaped(&[weights.numel()])
}

/// The ends of `range` as `x` would store them, or else its extremes, in f64. Equal ends move apart by `margin` each.
fn limits(x: &DynTensor, bins: usize, range: Option<(f64, f64)>, margin: f64) -> Result<[DynTensor; 2]> {
    x.require("the tensor", &[Class::Float])?;
    ensure!(bins > 0, Value, "there must be at least one bin");
    let [low, high] = match range.or((x.numel() == 0).then_some((0.0, 1.0))) {
        Some((low, high)) => {
            let (dtype, ends) = (x.dtype(), [low, high].map(|end| x.dtype().round(end)));
            let is_valid = ends.iter().all(|end| end.is_finite()) && low <= high;
            ensure!(
                is_valid,
                Value,
                "the range must be finite in {dtype} and must not fall, but it is from {low} to {high}"
            );
            ends.map(|end| DynTensor::full(&[], end, DType::F64, x.device()))
        }
        None => [x.detach().amin_all()?, x.detach().amax_all()?].map(|end| {
            let problem = || "a value is not finite, so the bins need a range".to_owned();
            end.unless(&end.isfinite()?.bitwise_not()?, &problem)?.in_precision(DType::F64)
        }),
    };
    let moved = composite!(Float, |end, other, margin| end.eq(other).select(end + margin, end));
    let (low, high) = (&low?, &high?);
    Ok([
        map(moved, [low.into(), high.into(), (-margin).into()])?,
        map(moved, [high.into(), low.into(), margin.into()])?,
    ])
}
