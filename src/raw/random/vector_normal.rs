//! The normal distribution over vectors. `self` is its mean, and `factor` the Cholesky factor of its covariance.

use super::{
    Rng,
    laws::{HALF_LOG_TAU, is_positive},
};
use crate::{
    base::{Result, ensure},
    ir::composite,
    raw::{DynTensor, Triangle, map, op},
};

impl DynTensor {
    /// This tensor as a factor.
    #[track_caller]
    pub(crate) fn normal_factor(&self) -> Result<DynTensor> {
        op("MultivariateNormal", || {
            ensure!(self.size(-1)? == self.size(-2)?, Shape, "the factor {} is not square", self.describe());
            let invalid = map(composite!(Float, |x| !is_positive(x)), [self.diagonal(0, -2, -1)?.into()])?;
            self.unless(&invalid.unsqueeze(-1)?, &|| "the factor's diagonal must be positive and finite".to_owned())?
                .tril(0)
        })
    }

    #[track_caller]
    pub(crate) fn normal_sample(&self, factor: &DynTensor, rng: &mut Rng) -> Result<DynTensor> {
        op("sample", || self.randn_like(rng)?.unsqueeze(-2)?.matmul(&factor.transpose(-2, -1)?)?.squeeze(-2)?.add(self))
    }

    #[track_caller]
    pub(crate) fn normal_log_prob(&self, factor: &DynTensor, value: &DynTensor) -> Result<DynTensor> {
        op("log_prob", || {
            let offsets = value.sub(self)?.unsqueeze(-1)?;
            let squares = factor.solve_triangular(&offsets, Triangle::Lower)?.square()?.sum(&[-2, -1])?;
            squares.mul(-0.5)?.sub(log_volume(factor, HALF_LOG_TAU)?)
        })
    }

    #[track_caller]
    pub(crate) fn normal_variance(&self, factor: &DynTensor) -> Result<DynTensor> {
        op("variance", || factor.square()?.sum(&[-1])?.in_precision(self.dtype())?.expanded(self.shape()))
    }

    #[track_caller]
    pub(crate) fn normal_entropy(&self, factor: &DynTensor) -> Result<DynTensor> {
        let lead = &self.shape()[..self.rank() - 1];
        op("entropy", || log_volume(factor, 0.5 + HALF_LOG_TAU)?.in_precision(self.dtype())?.expanded(lead))
    }
}

/// The logarithm of the factor's determinant, with `each` added for every dimension.
fn log_volume(factor: &DynTensor, each: f64) -> Result<DynTensor> {
    factor.diagonal(0, -2, -1)?.log()?.add(each)?.sum(&[-1])
}
