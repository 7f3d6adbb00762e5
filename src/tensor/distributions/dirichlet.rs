//! The distribution over shares that add up to one.

use crate::backend::{Cpu, Device};
use crate::base::{Float, Result};
use crate::raw::{Rng, no_grad};
use crate::shape::{Axes, Broadcast, Broadcasted, BroadcastsTo, Dims, IntoDims};
use crate::tensor::Tensor;

/// Dirichlet's distribution, whose samples are positive and add up to 1 along the last axis of `D`.
///
/// ```
/// # use dimwise::{distributions::Dirichlet, prelude::*};
/// let shares = Dirichlet::new(&tensor![1.0, 1.0, 2.0])?;
/// assert_close!(shares.mean(), tensor![0.25, 0.25, 0.5]);
/// assert_close!(shares.sample(&mut Rng::new(0)).sum(Last), Float::full((), 1.0, &Cpu));
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dirichlet<D: Axes, Dev: Device = Cpu> {
    concentrations: Tensor<Float, D, Dev>,
}

impl<D: Axes, Dev: Device> Dirichlet<D, Dev> {
    /// With means in proportion to `concentrations`. The larger those are, the less a sample varies.
    ///
    /// # Errors
    /// If one is not positive and finite.
    #[track_caller]
    pub fn new(concentrations: &Tensor<Float, D, Dev>) -> Result<Self> {
        Ok(Dirichlet { concentrations: Tensor::try_wrap(concentrations.raw.dirichlet(), concentrations.dims)? })
    }

    /// The same distribution, with these axes before the last.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    pub fn expand<To: Dims>(&self, dims: impl IntoDims<To>) -> Dirichlet<To::Push<D::Last>, Dev>
    where
        D::Lead: BroadcastsTo<To>,
    {
        Dirichlet { concentrations: super::with_lead(&self.concentrations, dims.into_dims()) }
    }

    /// One draw for each row. It passes no gradient.
    #[track_caller]
    pub fn sample(&self, rng: &mut Rng) -> Tensor<Float, D, Dev> {
        no_grad(|| self.rsample(rng)).detach()
    }

    /// As [`Dirichlet::sample`], but gradients reach the concentrations.
    #[track_caller]
    pub fn rsample(&self, rng: &mut Rng) -> Tensor<Float, D, Dev> {
        Tensor::wrap(self.concentrations.raw.dirichlet_sample(rng), self.concentrations.dims)
    }

    /// The logarithm of the density of each row of `value`, which is taken to add up to 1. The other axes broadcast.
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
        let own = &self.concentrations;
        let dims = super::common_lead(own.dims, value.dims);
        Tensor::wrap(own.raw.dirichlet_log_prob(own.meet("log_prob", value)), dims)
    }

    /// The mean of each element.
    #[track_caller]
    pub fn mean(&self) -> Tensor<Float, D, Dev> {
        Tensor::wrap(self.concentrations.raw.dirichlet_mean(), self.concentrations.dims)
    }

    /// The variance of each element.
    #[track_caller]
    pub fn variance(&self) -> Tensor<Float, D, Dev> {
        Tensor::wrap(self.concentrations.raw.dirichlet_variance(), self.concentrations.dims)
    }

    /// The entropy of each row, in nats.
    #[track_caller]
    pub fn entropy(&self) -> Tensor<Float, D::Lead, Dev> {
        Tensor::wrap(self.concentrations.raw.dirichlet_entropy(), self.concentrations.dims.lead())
    }
}
