//! How far apart tensors are, and scaling by a norm. Half precision is computed in f32.

use crate::{
    backend::Reduction,
    base::{Class, DType, Result, Shape, broadcast_shapes, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, map, op, primitive::Recomputed},
};

impl DynTensor {
    /// Whether `other` has the same shape and values, as a tensor of rank 0. See [`Tensor::equal`](crate::Tensor::equal).
    ///
    /// # Errors
    /// If the kinds or devices differ.
    #[track_caller]
    pub fn equal(&self, other: &DynTensor) -> Result<DynTensor> {
        op("equal", || {
            self.common_dtype(other)?;
            if self.shape() == other.shape() {
                self.eq(other)?.all_all()
            } else {
                DynTensor::zeros(&[], DType::Bool, self.device())
            }
        })
    }

    /// Whether every element is within `atol + rtol * |other|` of `other`'s, as a tensor of rank 0.
    /// See [`Tensor::allclose`](crate::Tensor::allclose).
    ///
    /// # Errors
    /// As for [`DynTensor::isclose`].
    #[track_caller]
    pub fn allclose(&self, other: &DynTensor, rtol: f64, atol: f64) -> Result<DynTensor> {
        op("allclose", || self.isclose(other, rtol, atol)?.all_all())
    }

    /// The norm of the given `order` of `self - other`, over every axis. See [`Tensor::dist`](crate::Tensor::dist).
    ///
    /// # Errors
    /// As for [`DynTensor::vector_norm_all`], and if the shapes do not broadcast, or the kinds or devices differ.
    #[track_caller]
    pub fn dist(&self, other: &DynTensor, order: f64) -> Result<DynTensor> {
        op("dist", || {
            let (left, right, dtype) = widened(self, other)?;
            left.sub(right)?.vector_norm_all(order)?.in_precision(dtype)
        })
    }

    /// The norm of the given `order` of `self - other + eps`, along `axis` of their common shape.
    /// See [`Tensor::pairwise_distance`](crate::Tensor::pairwise_distance).
    ///
    /// # Errors
    /// As for [`DynTensor::dist`], and if there is no such axis.
    #[track_caller]
    pub fn pairwise_distance(&self, other: &DynTensor, axis: isize, order: f64, eps: f64) -> Result<DynTensor> {
        op("pairwise_distance", || {
            let (left, right, dtype) = widened(self, other)?;
            left.sub(right)?.add(eps)?.vector_norm(&[axis], order)?.in_precision(dtype)
        })
    }

    /// The distance between each pair of rows, in the order of the upper triangle. See [`Tensor::pdist`](crate::Tensor::pdist).
    ///
    /// # Errors
    /// If the tensor is not `Float` or has fewer than two axes, or `order` is negative.
    #[track_caller]
    pub fn pdist(&self, order: f64) -> Result<DynTensor> {
        op("pdist", || {
            self.require("the tensor", &[Class::Float])?;
            self.require_matrices()?;
            ensure!(order >= 0.0, Value, "the order must not be negative, but it is {order}");
            let (points, axis) = (self.in_accumulator()?, self.rank() - 2);
            let (count, distances) = (self.shape()[axis], distances(order));
            // A row at a time, the differences take no more memory than the points do.
            let from_row = |row: usize| {
                let later = points.narrowed(axis, row + 1, count - row - 1);
                distances.of(&[points.narrowed(axis, row, 1), later])
            };
            let mut parts = (0..count.saturating_sub(1)).map(from_row).collect::<Result<Vec<_>>>()?;
            parts.push(points.narrowed(axis, 0, 0).sum(&[-1])?);
            DynTensor::joined(&Vec::from_iter(&parts), axis)?.in_precision(self.dtype())
        })
    }

    /// The cosine of the angle with `other`, along `axis` of their common shape.
    /// See [`Tensor::cosine_similarity`](crate::Tensor::cosine_similarity).
    ///
    /// # Errors
    /// If an operand is not `Float`, the shapes do not broadcast, the devices differ, or there is no such axis.
    #[track_caller]
    pub fn cosine_similarity(&self, other: &DynTensor, axis: isize, eps: f64) -> Result<DynTensor> {
        op("cosine_similarity", || {
            self.require("the tensor", &[Class::Float])?;
            let ((left, right, dtype), mut shape) = (widened(self, other)?, Shape::from_slice(self.shape()));
            let fits = broadcast_shapes(&mut shape, other.shape()).is_ok();
            ensure!(fits, Shape, "the shapes {} and {} do not broadcast", self.describe(), other.describe());
            let axes = left.expanded(&shape)?.axes_or_none(&[axis])?;
            let direction = |x: DynTensor| {
                // A vector is stretched to its whole length, but is not copied for each of its partners.
                let mut own = Shape::from_elem(1, shape.len() - x.rank());
                own.extend_from_slice(x.shape());
                axes.iter().for_each(|&axis| own[axis] = shape[axis]);
                let x = x.expanded(&own)?;
                let unit =
                    composite!(Float, |x, length, eps| x / length.max(eps).with_derivative(&[length], &[|at| at.g]));
                map(unit, [(&x).into(), x.vector_norm_keep(&[axis], 2.0)?.into(), eps.into()])
            };
            let operands = &mut [direction(left)?.into(), direction(right)?.into()];
            let products = Elementwise::new(composite!(Float, |a, b| a * b), operands)?;
            products.storing(dtype).reduce(Reduction::Sum, &axes)?.squeezed(&axes)
        })
    }

    /// This tensor over its norm across `axes`, or over `eps` if that is more.
    /// See [`Tensor::normalize`](crate::Tensor::normalize).
    ///
    /// # Errors
    /// As for [`DynTensor::vector_norm`].
    #[track_caller]
    pub fn normalize(&self, axes: &[isize], order: f64, eps: f64) -> Result<DynTensor> {
        op("normalize", || {
            let wide = self.in_accumulator()?;
            wide.div(wide.vector_norm_keep(axes, order)?.clamp_min(eps)?)?.in_precision(self.dtype())
        })
    }

    /// Scales down each slice along `axis` whose norm is above `limit`. See [`Tensor::renorm`](crate::Tensor::renorm).
    ///
    /// # Errors
    /// If the tensor is `Int` or `Bool` or has no such axis, `order` is not positive, or `limit` is negative.
    #[track_caller]
    pub fn renorm(&self, axis: isize, order: f64, limit: f64) -> Result<DynTensor> {
        op("renorm", || {
            ensure!(order > 0.0, Value, "the order must be above 0, but it is {order}");
            ensure!(limit >= 0.0, Value, "the limit must not be negative, but it is {limit}");
            let (axis, wide) = (self.axis(axis)?, self.in_accumulator()?);
            let others = Vec::from_iter((0..self.rank() as isize).filter(|&other| other != axis as isize));
            let norms = wide.vector_norm_keep(&others, order)?;
            let factor = composite!(Float, |norm, limit| norm.gt(limit).select(limit / (norm + 1e-7), 1.0));
            wide.mul(map(factor, [norms.into(), limit.into()])?)?.in_precision(self.dtype())
        })
    }
}

/// The norm of this `order` of the difference of two tensors, along their last axis.
pub(in crate::raw) fn distances(order: f64) -> Recomputed {
    Recomputed::new(move |points| points[0].sub(&points[1])?.vector_norm(&[-1], order))
}

/// Both tensors in at least f32, and the precision of a real result.
fn widened(left: &DynTensor, right: &DynTensor) -> Result<(DynTensor, DynTensor, DType)> {
    left.require("the tensor", &[Class::Float, Class::Complex])?;
    let dtype = left.common_dtype(right)?.real();
    Ok((left.in_accumulator()?, right.in_accumulator()?, dtype))
}
