//! Probability distributions with tensors as parameters, as in `torch.distributions`.
//!
//! The parameters broadcast together, and their shape is that of a sample. For several samples, `expand` the
//! distribution first. `log_prob` broadcasts its value against that shape, and is minus infinity outside the support.
//! `sample` passes no gradient. `rsample` is a differentiable function of the parameters and of noise.
//!
//! ```
//! use dimwise::{distributions::Normal, nn::Param, optim::Adam, prelude::*};
//!
//! dims! { Draw }
//! let data = Normal::new(&Float::full((), 3.0, &Cpu), 0.5)?.expand((Draw(2000),)).sample(&mut Rng::new(0));
//! let mut fitted = [Param::new(Float::full((), 0.0, &Cpu)), Param::new(Float::full((), 0.0, &Cpu))];
//! let mut optimizer = Adam::new(0.05);
//! for _ in 0..400 {
//!     let [mean, log_std] = &fitted;
//!     let loss = -Normal::new(mean, log_std.exp())?.log_prob(&data).mean(Draw);
//!     optimizer.step(&mut fitted, &loss.backward()?)?;
//! }
//! assert_close!(fitted[0], Float::full((), 3.0, &Cpu), atol = 0.05);
//! assert_close!(fitted[1].exp(), Float::full((), 0.5, &Cpu), atol = 0.05);
//! # Ok::<(), dimwise::Error>(())
//! ```
//!
//! A constructor gives an `Err` if a parameter is out of range. On a GPU, that is found when a result is read.
//! Sampling never waits for the device, and follows `vmap`. The samples of [`Gamma`], [`Beta`], [`StudentT`] and
//! [`Dirichlet`] have no second derivative in their concentrations or degrees of freedom: it is NaN.

mod categorical;
mod dirichlet;
#[cfg(feature = "linalg")]
mod multivariate_normal;
mod univariate;

pub use categorical::Categorical;
pub use dirichlet::Dirichlet;
#[cfg(feature = "linalg")]
pub use multivariate_normal::MultivariateNormal;
pub use univariate::{Bernoulli, Beta, Binomial, Cauchy, Exponential, Gamma, Laplace, LogNormal, Normal, Poisson};
pub use univariate::{StudentT, Uniform};

use super::Tensor;
use crate::backend::Device;
use crate::base::Float;
use crate::shape::{Axes, Broadcast, Broadcasted, BroadcastsTo, Dims, matching};

/// A view of `rows` with `lead` before its last axis.
#[track_caller]
fn with_lead<D: Axes<Lead: BroadcastsTo<To>>, To: Dims, Dev: Device>(
    rows: &Tensor<Float, D, Dev>,
    lead: To,
) -> Tensor<Float, To::Push<D::Last>, Dev> {
    matching::broadcast_to("expand", lead, rows.dims.lead());
    let dims = lead.push(rows.dims.last());
    Tensor::wrap(rows.raw.expanded(dims.sizes().as_ref()), dims)
}

/// The shape of the densities of the rows of `value`.
#[track_caller]
fn common_lead<D: Axes<Lead: Broadcast<V::Lead>>, V: Axes<Last = D::Last>>(
    own: D,
    value: V,
) -> Broadcasted<D::Lead, V::Lead> {
    matching::same_axis("log_prob", (own.last(), value.last()), (own, value));
    matching::broadcast("log_prob", own.lead(), value.lead())
}
