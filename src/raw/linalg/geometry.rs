//! Cross products, distances between points, and Vandermonde matrices.

use crate::{
    base::{Class, DType, Result, Shape, broadcast_shapes, ensure, error},
    ir::composite,
    raw::{DynTensor, map, maths::distances, op},
};
use std::ops::Range;

/// Beyond this many points and coordinates, Euclidean distances come from a matrix product.
const FEW_POINTS: usize = 25;
const FEW_COORDINATES: usize = 4;

impl DynTensor {
    /// The cross products of the vectors along `axis` of the broadcast shape. See [`crate::Tensor::cross`].
    ///
    /// # Errors
    /// If an operand is `Bool`, the kinds or devices differ, the axis is not 3 long in both, or the others do not
    /// broadcast.
    #[track_caller]
    pub fn cross(&self, other: &DynTensor, axis: isize) -> Result<DynTensor> {
        op("cross", || {
            self.require("a factor", &[Class::Float, Class::Int, Class::Complex])?;
            let (dtype, left, right) = (self.common_dtype(other)?, self.describe(), other.describe());
            let longer = if self.rank() < other.rank() { other } else { self };
            let at = longer.axis(axis)?;
            let axis = at as isize - longer.rank() as isize;
            let has_three = [self, other].iter().all(|x| x.rank() > 0 && x.size(axis).is_ok_and(|size| size == 3));
            ensure!(
                has_three,
                Shape,
                "axis {} must be 3 long in both factors: {left} and {right}",
                longer.axis_name(at)
            );
            let wide = if dtype.is_float() { dtype.accumulator() } else { dtype };
            let (x, y) = (self.in_precision(wide)?, other.in_precision(wide)?);
            let next = |x: &DynTensor| x.roll(&[-1], &[axis]);
            next(&x.mul(next(&y)?)?.sub(next(&x)?.mul(y)?)?)?.in_precision(dtype)
        })
    }

    /// The distance, in the norm of this `order`, from each row to each row of `other`. See [`crate::Tensor::cdist`].
    ///
    /// # Errors
    /// If an operand is not `Float` or has fewer than two axes, the rows differ in length, the leading axes do not
    /// broadcast, or `order` is negative or NaN.
    #[track_caller]
    pub fn cdist(&self, other: &DynTensor, order: f64) -> Result<DynTensor> {
        op("cdist", || {
            let dtype = self.float_dtype_with(&[Some(other)])?;
            other.require("the other points", &[Class::Float])?;
            self.require_matrices().and(other.require_matrices())?;
            self.require_inner_axis(other, other.rank() - 1)?;
            ensure!(order >= 0.0, Value, "the order must be at least 0, but it is {order}");
            let batch = self.batch_with(other)?;
            let (rows, others, coordinates) = (self.size(-2)?, other.size(-2)?, self.size(-1)?);
            if order == 2.0 && rows.min(others) > FEW_POINTS && coordinates > FEW_COORDINATES {
                return euclidean(&self.in_precision(DType::F64)?, &other.in_precision(DType::F64)?)?
                    .in_precision(dtype);
            }
            let order = if coordinates == 0 { 1.0 } else { order };
            let [x, y] = [self, other].map(|points| points.in_precision(dtype.accumulator()));
            let (x, y) = (x?.unsqueeze(-2)?, y?.unsqueeze(-3)?);
            let per_row =
                batch.iter().fold(others.saturating_mul(coordinates), |count, &size| count.saturating_mul(size));
            let band = |rows: Range<usize>| vec![x.narrowed(x.rank() - 3, rows.start, rows.len()), y.clone()];
            let bands = distances(order).in_bands(rows, per_row, &band)?;
            DynTensor::cat(&Vec::from_iter(&bands), -2)?.in_precision(dtype)
        })
    }

    /// The first `count` powers of each element, from the zeroth, along a new last axis. See [`crate::Tensor::vander`].
    ///
    /// # Errors
    /// If the tensor is `Bool`, or the result has more elements than can be addressed.
    #[track_caller]
    pub fn vander(&self, count: usize) -> Result<DynTensor> {
        op("vander", || {
            self.require("the tensor", &[Class::Float, Class::Int, Class::Complex])?;
            let is_zeroth = DynTensor::arange(count, DType::I64, self.device())?.eq(0)?;
            is_zeroth.if_else(1, self.unsqueeze(-1)?)?.cumprod(-1)
        })
    }

    /// The leading axes of these matrices and of `other`, broadcast.
    pub(in crate::raw) fn batch_with(&self, other: &DynTensor) -> Result<Shape> {
        let mut batch = Shape::from_slice(&self.shape()[..self.rank() - 2]);
        broadcast_shapes(&mut batch, &other.shape()[..other.rank() - 2]).map_err(|_| {
            error!(Shape, "the leading axes of {} and {} do not broadcast", self.describe(), other.describe())
        })?;
        Ok(batch)
    }
}

/// The root of `|x|² + |y|² - 2 · x · y`, in f64.
fn euclidean(x: &DynTensor, y: &DynTensor) -> Result<DynTensor> {
    // Less cancels if the origin moves to the nearest point of the box around `y`. That takes no point further from it,
    // as their mean would if one lay far from the others.
    let finite = y.isfinite()?.if_else(y.detach(), 0.0)?;
    let centre = finite.amin_keep(&[-2])?.clamp_min(0.0)?.add(finite.amax_keep(&[-2])?.clamp_max(0.0)?)?;
    let (x, y) = (x.sub(&centre)?, y.sub(centre)?.transposed());
    let root = composite!(Float, |left, right, product| {
        let square = left + right - product * 2.0;
        // What is within rounding of zero is zero, where the distance has a corner and its derivative is taken as zero.
        let is_zero = square.le((left + right) * (8.0 * f64::EPSILON)) & square.lt(f64::INFINITY);
        is_zero.select(0.0, is_zero.select(1.0, square).sqrt())
    });
    map(root, [x.square()?.sum_keep(&[-1])?.into(), y.square()?.sum_keep(&[-2])?.into(), x.matmul(&y)?.into()])
}
