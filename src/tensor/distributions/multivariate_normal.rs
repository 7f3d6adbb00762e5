//! The normal distribution over vectors.

use crate::backend::{Cpu, Device};
use crate::base::{Float, Result};
use crate::raw::{DynTensor, Rng, no_grad};
use crate::shape::{Axes, Broadcast, Broadcasted, BroadcastsTo, Dims, IntoDims, Square, matching};
use crate::tensor::Tensor;

/// The normal distribution over the vectors along the last axis of `D`. It needs the feature `linalg`.
///
/// Means of `(Batch, Feature)` take a covariance of `(Feature, Feature')`, or one for each row.
///
/// ```
/// # use dimwise::{distributions::MultivariateNormal, prelude::*};
/// let normal = MultivariateNormal::new(&tensor![1.0, 0.0], &tensor![[2.0, 1.0], [1.0, 1.0]])?;
/// assert_close!(normal.variance(), tensor![2.0, 1.0]);
/// assert_close!(normal.log_prob(&tensor![2.0, 1.0]), Float::full((), -2.337877, &Cpu));
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MultivariateNormal<D: Axes, Dev: Device = Cpu> {
    mean: Tensor<Float, D, Dev>,
    factor: DynTensor,
}

impl<D: Axes, Dev: Device> MultivariateNormal<D, Dev> {
    /// With this mean and covariance.
    ///
    /// # Errors
    /// If a covariance is not positive definite.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    pub fn new<C>(mean: &Tensor<Float, D, Dev>, covariance: &Tensor<Float, C, Dev>) -> Result<Self>
    where
        C: Square<Lead: Axes<Last = D::Last>, Batch: BroadcastsTo<D::Lead>>,
    {
        Self::from_factor(mean, &covariance.cholesky()?)
    }

    /// With the covariance whose Cholesky factor is the lower triangle of `factor`.
    ///
    /// # Errors
    /// If its diagonal is not positive and finite.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    #[doc(alias = "scale_tril")]
    pub fn from_factor<C>(mean: &Tensor<Float, D, Dev>, factor: &Tensor<Float, C, Dev>) -> Result<Self>
    where
        C: Square<Lead: Axes<Last = D::Last>, Batch: BroadcastsTo<D::Lead>>,
    {
        const NAME: &str = "MultivariateNormal";
        matching::same_axis(NAME, (mean.dims.last(), factor.dims.lead().last()), (mean.dims, factor.dims));
        matching::broadcast_to(NAME, mean.dims.lead(), Square::batch(factor.dims));
        let factor = mean.try_meet(NAME, factor)?.normal_factor()?;
        let mean = Tensor::try_wrap(mean.raw.in_precision(mean.raw.common_dtype(&factor)?), mean.dims)?;
        Ok(MultivariateNormal { mean, factor })
    }

    /// The same distribution, with these axes before the last.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    pub fn expand<To: Dims>(&self, dims: impl IntoDims<To>) -> MultivariateNormal<To::Push<D::Last>, Dev>
    where
        D::Lead: BroadcastsTo<To>,
    {
        MultivariateNormal { mean: super::with_lead(&self.mean, dims.into_dims()), factor: self.factor.clone() }
    }

    /// One draw for each row. It passes no gradient.
    #[track_caller]
    pub fn sample(&self, rng: &mut Rng) -> Tensor<Float, D, Dev> {
        no_grad(|| self.rsample(rng)).detach()
    }

    /// As [`MultivariateNormal::sample`], but gradients reach the parameters.
    #[track_caller]
    pub fn rsample(&self, rng: &mut Rng) -> Tensor<Float, D, Dev> {
        Tensor::wrap(self.mean.raw.normal_sample(&self.factor, rng), self.mean.dims)
    }

    /// The logarithm of the density of each row of `value`. The other axes broadcast.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    pub fn log_prob<V: Axes<Last = D::Last>>(
        &self,
        value: &Tensor<Float, V, Dev>,
    ) -> Tensor<Float, Broadcasted<D::Lead, V::Lead>, Dev>
    where
        D::Lead: Broadcast<V::Lead>,
    {
        let dims = super::common_lead(self.mean.dims, value.dims);
        Tensor::wrap(self.mean.raw.normal_log_prob(&self.factor, self.mean.meet("log_prob", value)), dims)
    }

    /// The mean of each element.
    pub fn mean(&self) -> Tensor<Float, D, Dev> {
        self.mean.clone()
    }

    /// The variance of each element.
    #[track_caller]
    pub fn variance(&self) -> Tensor<Float, D, Dev> {
        Tensor::wrap(self.mean.raw.normal_variance(&self.factor), self.mean.dims)
    }

    /// The entropy of each row, in nats.
    #[track_caller]
    pub fn entropy(&self) -> Tensor<Float, D::Lead, Dev> {
        Tensor::wrap(self.mean.raw.normal_entropy(&self.factor), self.mean.dims.lead())
    }
}
