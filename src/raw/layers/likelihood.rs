//! Losses that compare a predicted distribution with what was seen.

use super::loss::{LossReduction, MeanOver};
use crate::{
    base::{Class, Result, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, Operand, map, op},
};
use std::f64::consts::TAU;

/// Whether an operand of a loss holds its values, or their logarithms.
///
/// ```
/// # use dimwise::prelude::*;
/// let log_p = tensor![0.25, 0.75].log();
/// assert_eq!(kl_div_with(&log_p, &log_p, LossDomain::Log, LossReduction::Sum).item::<f32>()?, 0.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "log_target", alias = "log_input")]
pub enum LossDomain {
    /// The values themselves.
    Linear,
    /// Their natural logarithms.
    Log,
}

/// The settings of [`gaussian_nll_loss_with`](crate::loss::gaussian_nll_loss_with) and
/// [`poisson_nll_loss_with`](crate::loss::poisson_nll_loss_with).
///
/// ```
/// # use dimwise::prelude::*;
/// assert_ne!(LikelihoodOptions::new().full().eps(1e-3), LikelihoodOptions::default());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct LikelihoodOptions {
    full: bool,
    eps: Option<f64>,
}

impl LikelihoodOptions {
    /// Without the term that no prediction changes.
    pub const fn new() -> Self {
        LikelihoodOptions { full: false, eps: None }
    }

    /// Adds that term. For Poisson counts, it is Stirling's approximation.
    pub fn full(self) -> Self {
        LikelihoodOptions { full: true, ..self }
    }

    /// The least variance, 1e-6 unless set; or what is added to a rate before its logarithm, 1e-8 unless set.
    pub fn eps(self, eps: f64) -> Self {
        LikelihoodOptions { eps: Some(eps), ..self }
    }

    fn eps_or(self, default: f64) -> Result<f64> {
        let eps = self.eps.unwrap_or(default);
        ensure!(eps >= 0.0, Value, "eps must not be negative, but it is {eps}");
        Ok(eps)
    }
}

impl DynTensor {
    /// The cross-entropy of these probabilities. See [`binary_cross_entropy`](crate::loss::binary_cross_entropy).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`], and if a probability or a target is outside `0..=1`.
    #[track_caller]
    pub fn binary_cross_entropy(
        &self,
        target: &DynTensor,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("binary_cross_entropy", || self.bernoulli_loss(target, None, reduction.into()))
    }

    /// As [`DynTensor::binary_cross_entropy`], with a weight for each element.
    /// See [`weighted_binary_cross_entropy`](crate::loss::weighted_binary_cross_entropy).
    ///
    /// # Errors
    /// As for that, and unless the weights are a number, or a `Float` tensor that broadcasts to this one.
    #[track_caller]
    pub fn weighted_binary_cross_entropy<'a>(
        &self,
        target: &DynTensor,
        weights: impl Into<Operand<'a>>,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("weighted_binary_cross_entropy", || self.bernoulli_loss(target, Some(weights.into()), reduction.into()))
    }

    /// The terms of the divergence of these log-probabilities from `target`. See [`kl_div`](crate::loss::kl_div).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`].
    #[track_caller]
    pub fn kl_div(
        &self,
        target: &DynTensor,
        target_domain: LossDomain,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("kl_div", || self.divergence(target, target_domain, reduction.into()))
    }

    /// Minus the log-likelihood of the counts `target` at these rates. See [`poisson_nll_loss`](crate::loss::poisson_nll_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`], and if `eps` is negative.
    #[track_caller]
    pub fn poisson_nll_loss(
        &self,
        target: &DynTensor,
        domain: LossDomain,
        options: LikelihoodOptions,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("poisson_nll_loss", || self.poisson_loss(target, domain, options, reduction.into()))
    }

    /// Minus the log-likelihood of `target`, under normal distributions of these means and `variance`.
    /// See [`gaussian_nll_loss`](crate::loss::gaussian_nll_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`], and if the variance does not broadcast to this tensor, or it or `eps` is
    /// negative.
    #[track_caller]
    pub fn gaussian_nll_loss<'a>(
        &self,
        target: &DynTensor,
        variance: impl Into<Operand<'a>>,
        options: LikelihoodOptions,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("gaussian_nll_loss", || self.gaussian_loss(target, variance.into(), options, reduction.into()))
    }

    fn bernoulli_loss(
        &self,
        target: &DynTensor,
        weights: Option<Operand>,
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        self.target_dtype(target)?;
        let outside = composite!(Float, |p, target| !(p.ge(0.0) & p.le(1.0) & target.ge(0.0) & target.le(1.0)));
        let problem =
            || "a probability or a target is not from 0 to 1. For logits, use the form `_with_logits`.".into();
        let checked = self.unless(&map(outside, [self.into(), target.into()])?, &problem)?;
        // A prediction that is sure and wrong has a finite loss, and a finite gradient that still corrects it.
        let meaning = composite!(Float, |p, target| {
            let (log_p, log_q) = (p.log().max(-100.0), (-p).log1p().max(-100.0));
            (-(target * log_p + (1.0 - target) * log_q)).with_derivative(
                &[p, target],
                &[
                    |at| at.g * bernoulli_slope(at.a, at.b),
                    |at| at.g * ((-at.a).log1p().max(-100.0) - at.a.log().max(-100.0)),
                ],
            )
        });
        match weights {
            Some(weights) => checked.weighted_loss(meaning, target, &[], (weights, MeanOver::Elements), reduction),
            None => checked.pointwise_loss(meaning, target, &[], reduction),
        }
    }

    /// What the target rules out adds nothing, even where the prediction rules it out too.
    fn divergence(
        &self,
        target: &DynTensor,
        domain: LossDomain,
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        let meaning = match domain {
            LossDomain::Linear => composite!(Float, |log_q, p| {
                let is_out = p.eq(0.0);
                p * (is_out.select(1.0, p).log() - is_out.select(0.0, log_q))
            }),
            LossDomain::Log => {
                composite!(Float, |log_q, log_p| log_p.exp() * log_p.eq(f64::NEG_INFINITY).select(0.0, log_p - log_q))
            }
        };
        self.pointwise_loss(meaning, target, &[], reduction)
    }

    fn poisson_loss(
        &self,
        target: &DynTensor,
        domain: LossDomain,
        options: LikelihoodOptions,
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        let meaning = composite!(Float, |x, count, is_log: Bool, eps, full: Bool| {
            // The branch that is not taken gets a harmless argument, so that its derivatives are finite.
            let rate = is_log.select(is_log.select(x, 0.0).exp(), x);
            let log_rate = is_log.select(x, is_log.select(1.0, x + eps).log());
            let (has_term, n) = (full & count.gt(1.0), count.gt(1.0).select(count, 1.0));
            rate - count * log_rate + has_term.select(n * n.log() - n + (n * TAU).log() * 0.5, 0.0)
        });
        let settings = [(domain == LossDomain::Log).into(), options.eps_or(1e-8)?.into(), options.full.into()];
        self.pointwise_loss(meaning, target, &settings, reduction)
    }

    fn gaussian_loss(
        &self,
        target: &DynTensor,
        variance: Operand,
        options: LikelihoodOptions,
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        self.require("the tensor", &[Class::Float])?;
        let variance = self.in_accumulator()?.constant(&[], 1.0)?.mul(variance)?;
        let variance = variance.unless(&variance.lt(0.0)?, &|| "a variance is negative".into())?;
        // A variance below the least still gets a gradient, so that it can recover.
        let meaning = composite!(Float, |mean, target, variance, least, constant| {
            let variance = variance.max(least).with_derivative(&[variance], &[|at| at.g]);
            (variance.log() + (mean - target) * (mean - target) / variance + constant) * 0.5
        });
        let constant = if options.full { TAU.ln() } else { 0.0 };
        self.pointwise_loss(
            meaning,
            target,
            &[variance.into(), options.eps_or(1e-6)?.into(), constant.into()],
            reduction,
        )
    }
}

/// The slope of the cross-entropy by `p`. It and its own slopes stay finite at 0 and 1, by PyTorch's margin.
fn bernoulli_slope<'g>(p: Sym<'g>, target: Sym<'g>) -> Sym<'g> {
    const MARGIN: f64 = 1e-12;
    fn spread(p: Sym) -> Sym {
        (p + MARGIN) * (1.0 - p + MARGIN)
    }
    ((p - target) / (p * (1.0 - p)).max(MARGIN)).with_derivative(
        &[p, target],
        &[
            |at| at.g * ((at.a - at.b) * (at.a - at.b) + at.b * (1.0 - at.b)) / (spread(at.a) * spread(at.a)),
            |at| -at.g / (at.a * (1.0 - at.a)).max(MARGIN),
        ],
    )
}
