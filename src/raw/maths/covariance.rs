//! How variables vary together. Half precision is computed in f32.

use crate::{
    base::{Class, Number, Result, Scalar},
    ir::composite,
    raw::{DynTensor, map, op},
};

impl DynTensor {
    /// The covariance of each pair of variables, over the observations along `axis`.
    /// See [`Tensor::cov`](crate::Tensor::cov).
    ///
    /// The variables lie along the last of the other axes. A vector is one variable, and gives its variance.
    ///
    /// # Errors
    /// If the tensor is neither `Float` nor `Complex`, or has no such axis.
    #[track_caller]
    pub fn cov(&self, axis: isize, correction: impl Number) -> Result<DynTensor> {
        self.weighted_cov(axis, correction, None, None)
    }

    /// As [`DynTensor::cov`], where each observation has a frequency, a weight, or both.
    /// See [`Tensor::weighted_cov`](crate::Tensor::weighted_cov).
    ///
    /// # Errors
    /// As for [`DynTensor::cov`], and unless the frequencies are `Int` and the weights `Float`, each a vector along
    /// `axis` on this device. Also if one of them is negative, or they leave no observation.
    #[track_caller]
    pub fn weighted_cov(
        &self,
        axis: isize,
        correction: impl Number,
        frequencies: Option<&DynTensor>,
        weights: Option<&DynTensor>,
    ) -> Result<DynTensor> {
        let correction: Scalar = correction.into();
        op("cov", || rounded(self, covariance(self, axis, correction.to_f64(), frequencies, weights)?))
    }

    /// Pearson's correlation of each pair of variables, shaped as [`DynTensor::cov`] is.
    /// See [`Tensor::corrcoef`](crate::Tensor::corrcoef).
    ///
    /// # Errors
    /// As for [`DynTensor::cov`].
    #[track_caller]
    pub fn corrcoef(&self, axis: isize) -> Result<DynTensor> {
        op("corrcoef", || {
            let covariance = covariance(self, axis, 1.0, None, None)?;
            let spreads = covariance.diagonal(0, -2, -1)?.real()?.sqrt()?;
            let ratios = covariance.div(spreads.unsqueeze(-1)?)?.div(spreads.unsqueeze(-2)?)?;
            // Only rounding takes a ratio past 1, so the gradient is left as it is.
            let clipped = composite!(Float, |ratio| ratio.max(-1.0).min(1.0).with_derivative(&[ratio], &[|at| at.g]));
            rounded(self, ratios.map_planes(&mut |part| map(clipped, [part.into()]))?)
        })
    }
}

/// `matrices` in the precision of `x`, and as a number if that is one variable.
fn rounded(x: &DynTensor, matrices: DynTensor) -> Result<DynTensor> {
    if x.rank() == 1 { matrices.reshaped(&[])? } else { matrices }.in_precision(x.dtype())
}

fn covariance(
    x: &DynTensor,
    axis: isize,
    correction: f64,
    frequencies: Option<&DynTensor>,
    weights: Option<&DynTensor>,
) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float, Class::Complex])?;
    let axis = x.axis(axis)?;
    let rows = x.in_accumulator()?.axis_moved(axis, x.rank() - 1);
    let rows = if x.rank() == 1 { rows.unsqueezed(0)? } else { rows };
    if frequencies.is_none() && weights.is_none() {
        let deviations = rows.sub(rows.mean_keep(&[-1])?)?;
        return deviations.product(&deviations.adjoint()?)?.div((x.shape()[axis] as f64 - correction).max(0.0));
    }

    let checked = |given: Option<&DynTensor>, role: &str, kind: Class| {
        x.require_one_for_each(axis, role, given)?;
        let Some(given) = given else { return DynTensor::ones(&[], rows.dtype().real(), x.device()) };
        given.require(role, &[kind])?;
        given.unless(&given.lt(0)?, &|| format!("{role} has a negative value"))?.cast(rows.dtype().real())
    };
    let weights = checked(weights, "the vector of weights", Class::Float)?;
    let shares = checked(frequencies, "the vector of frequencies", Class::Int)?.mul(&weights)?;
    let total = shares.sum_all()?;
    let total = total.unless(&total.eq(0)?, &|| "the frequencies and weights leave no observation".into())?;
    let deviations = rows.sub(rows.mul(&shares)?.sum_keep(&[-1])?.div(&total)?)?;
    let freedom = total.sub(shares.mul(&weights)?.sum_all()?.div(&total)?.mul(correction)?)?.clamp_min(0.0)?;
    deviations.product(&deviations.mul(&shares)?.adjoint()?)?.div(freedom)
}
