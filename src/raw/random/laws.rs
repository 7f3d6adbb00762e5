//! The formulas of each distribution over numbers.

use super::{
    Rng,
    named::{standard_cauchy, standard_exponential},
};
use crate::{
    backend::Distribution::{self, Normal, Uniform},
    base::{DType, Result},
    ir::{Composite, Sym, composite},
    raw::{DynTensor, map},
};
use std::f64::consts::{LN_2, PI};

/// Each formula takes the parameters in order. `log_prob` takes the value after them.
pub(crate) struct Law {
    pub(super) name: &'static str,
    /// In words, what `is_valid` tests.
    pub(super) needs: &'static str,
    pub(super) is_valid: &'static Composite,
    pub(super) log_prob: &'static Composite,
    /// The mean, the variance, and the entropy if that has a closed form.
    pub(super) summary: &'static Composite,
    pub(super) sampler: Sampler,
    /// Whether its parameters are held in f64, since logarithms of the gamma function nearly cancel in its formulas.
    pub(super) is_wide: bool,
}

pub(super) enum Sampler {
    /// A formula of the parameters and then of one draw.
    Formula(Distribution, &'static Composite),
    /// It is given the parameters and the precision of the result. The first parameter has the result's shape.
    Real(fn(&[DynTensor], DType, &mut Rng) -> Result<DynTensor>),
    Counts(fn(&[DynTensor], &mut Rng) -> Result<DynTensor>),
}

pub(super) const HALF_LOG_TAU: f64 = 0.918_938_533_204_672_8;

pub(crate) static NORMAL: Law = Law {
    name: "Normal",
    is_wide: false,
    needs: "a finite mean and a positive, finite standard deviation",
    is_valid: IS_LOCATION_AND_SCALE,
    log_prob: composite!(Float, |mean, std, x| normal_log_prob(mean, std, x)),
    summary: composite!(Float, |mean, std| => [mean, std * std, std.log() + (0.5 + HALF_LOG_TAU)]),
    sampler: Sampler::Formula(Normal, composite!(Float, |mean, std, draw| mean + std * draw)),
};

pub(crate) static LOG_NORMAL: Law = Law {
    name: "LogNormal",
    is_wide: false,
    needs: NORMAL.needs,
    is_valid: IS_LOCATION_AND_SCALE,
    log_prob: composite!(Float, |mean, std, x| unless(x.le(0.0), x, |x| normal_log_prob(mean, std, x.log()) - x.log())),
    summary: composite!(Float, |mean, std| => [
        (mean + 0.5 * std * std).exp(),
        (std * std).expm1() * (2.0 * mean + std * std).exp(),
        mean + std.log() + (0.5 + HALF_LOG_TAU),
    ]),
    sampler: Sampler::Formula(Normal, composite!(Float, |mean, std, draw| (mean + std * draw).exp())),
};

pub(crate) static UNIFORM: Law = Law {
    name: "Uniform",
    is_wide: false,
    needs: "finite ends, with the low one below the high one",
    is_valid: composite!(Float, |low, high| is_positive(high - low)),
    log_prob: composite!(Float, |low, high, x| (x.ge(low) & x.lt(high)).select(-(high - low).log(), f64::NEG_INFINITY)),
    summary: composite!(Float, |low, high| => [0.5 * (low + high), (high - low) * (high - low) / 12.0, (high - low).log()]),
    sampler: Sampler::Real(|ends, dtype, rng| {
        let operands = [(&ends[0]).into(), (&ends[1]).into(), ends[0].noise(Uniform, rng)?.into()];
        let drawn =
            map(composite!(Float, |low, high, draw| low + draw * (high - low)), operands)?.in_precision(dtype)?;
        // Rounding can reach the end, where there is no density.
        let operands = [drawn.into(), (&ends[0]).into(), (&ends[1]).into()];
        map(composite!(Float, |x, low, high| x.lt(high).select(x, low)), operands)
    }),
};

pub(crate) static EXPONENTIAL: Law = Law {
    name: "Exponential",
    is_wide: false,
    needs: "a positive, finite rate",
    is_valid: composite!(Float, |rate| is_positive(rate)),
    log_prob: composite!(Float, |rate, x| unless(x.lt(0.0), x, |x| rate.log() - rate * x)),
    summary: composite!(Float, |rate| => [1.0 / rate, 1.0 / (rate * rate), 1.0 - rate.log()]),
    sampler: Sampler::Formula(Uniform, composite!(Float, |rate, draw| standard_exponential(draw) / rate)),
};

pub(crate) static LAPLACE: Law = Law {
    name: "Laplace",
    is_wide: false,
    needs: "a finite location and a positive, finite scale",
    is_valid: IS_LOCATION_AND_SCALE,
    log_prob: composite!(Float, |location, scale, x| -(x - location).abs() / scale - scale.log() - LN_2),
    summary: composite!(Float, |location, scale| => [location, 2.0 * scale * scale, scale.log() + (1.0 + LN_2)]),
    sampler: Sampler::Formula(
        Uniform,
        composite!(Float, |location, scale, draw| {
            let side = (2.0 * draw).floor();
            location + scale * (2.0 * side - 1.0) * standard_exponential(2.0 * draw - side)
        }),
    ),
};

pub(crate) static CAUCHY: Law = Law {
    name: "Cauchy",
    is_wide: false,
    needs: LAPLACE.needs,
    is_valid: IS_LOCATION_AND_SCALE,
    log_prob: composite!(Float, |median, scale, x| -square((x - median) / scale).log1p() - (PI * scale).log()),
    summary: composite!(Float, |median, scale| => [
        median.constant(f64::NAN),
        median.constant(f64::INFINITY),
        (4.0 * PI * scale).log(),
    ]),
    sampler: Sampler::Formula(Uniform, composite!(Float, |median, scale, draw| median + scale * standard_cauchy(draw))),
};

pub(crate) static GAMMA: Law = Law {
    name: "Gamma",
    is_wide: true,
    needs: "a positive, finite concentration and rate",
    is_valid: ARE_POSITIVE,
    log_prob: composite!(Float, |a, rate, x| {
        unless(x.lt(0.0), x, |x| a * rate.log() + times_log(a - 1.0, x) - rate * x - a.lgamma())
    }),
    summary: composite!(Float, |a, rate| => [
        a / rate,
        a / (rate * rate),
        a - rate.log() + a.lgamma() + (1.0 - a) * digamma(a),
    ]),
    sampler: Sampler::Real(|parameters, dtype, rng| {
        let drawn = parameters[0].log_gamma_draws(rng)?.exp()?.div(&parameters[1])?;
        drawn.clamp_min(least_positive(dtype))
    }),
};

pub(crate) static BETA: Law = Law {
    name: "Beta",
    is_wide: true,
    needs: "positive, finite concentrations",
    is_valid: ARE_POSITIVE,
    log_prob: composite!(Float, |a, b, x| {
        unless(x.lt(0.0) | x.gt(1.0), x, |x| times_log(a - 1.0, x) + times_log_of_rest(b - 1.0, x) - log_beta(a, b))
    }),
    summary: composite!(Float, |a, b| => [
        a / (a + b),
        a * b / (square(a + b) * (a + b + 1.0)),
        log_beta(a, b) - (a - 1.0) * digamma(a) - (b - 1.0) * digamma(b) + (a + b - 2.0) * digamma(a + b),
    ]),
    sampler: Sampler::Real(|parameters, dtype, rng| {
        let (first, second) = (&parameters[0], parameters[1].expanded(parameters[0].shape())?);
        let drawn = first.log_gamma_draws(rng)?.sub(second.log_gamma_draws(rng)?)?.sigmoid()?;
        drawn.clamp(least_positive(dtype), 1.0 - dtype.epsilon() / 2.0)
    }),
};

pub(crate) static STUDENT_T: Law = Law {
    name: "StudentT",
    is_wide: true,
    needs: "a finite location, and a positive, finite scale and count of degrees of freedom",
    is_valid: composite!(Float, |location, scale, df| is_finite(location) & is_positive(scale) & is_positive(df)),
    log_prob: composite!(Float, |location, scale, df, x| {
        -0.5 * (df + 1.0) * (square((x - location) / scale) / df).log1p() - student_log_area(scale, df)
    }),
    summary: composite!(Float, |location, scale, df| => [
        df.gt(1.0).select(location, f64::NAN),
        df.gt(2.0).select(scale * scale * df / df.gt(2.0).select(df - 2.0, 1.0), df.gt(1.0).select(f64::INFINITY, f64::NAN)),
        student_log_area(scale, df) + 0.5 * (df + 1.0) * (digamma(0.5 * (df + 1.0)) - digamma(0.5 * df)),
    ]),
    sampler: Sampler::Real(|parameters, _, rng| {
        let half = parameters[2].mul(0.5)?.expanded(parameters[0].shape())?;
        let operands = [half.noise(Normal, rng)?.into(), half.log_gamma_draws(rng)?.into(), half.into()];
        let standard = map(composite!(Float, |normal, log, half| normal * (0.5 * (half.log() - log)).exp()), operands)?;
        standard.mul(&parameters[1])?.add(&parameters[0])
    }),
};

pub(crate) static BERNOULLI: Law = Law {
    name: "Bernoulli",
    is_wide: false,
    needs: "a probability in [0, 1]",
    is_valid: composite!(Float, |p| p.ge(0.0) & p.le(1.0)),
    log_prob: composite!(Float, |p, x| times_log(x, p) + times_log_of_rest(1.0 - x, p)),
    summary: composite!(Float, |p| => [p, p * (1.0 - p), -times_log(p, p) - times_log_of_rest(1.0 - p, p)]),
    sampler: Sampler::Formula(Uniform, composite!(Float, |p, draw| draw.lt(p))),
};

pub(crate) static BERNOULLI_OF_LOGITS: Law = Law {
    name: "Bernoulli",
    is_wide: false,
    needs: "a logit that is not NaN",
    is_valid: composite!(Float, |logit| logit.eq(logit)),
    log_prob: composite!(Float, |logit, x| log_sigmoid(x.eq(0.0).select(-logit, logit))),
    summary: composite!(Float, |logit| => {
        let term = |logit: _| Sym::sigmoid(logit) * log_sigmoid(is_finite(logit).select(logit, f64::INFINITY));
        [logit.sigmoid(), logit.sigmoid() * (-logit).sigmoid(), -term(logit) - term(-logit)]
    }),
    sampler: Sampler::Formula(Uniform, composite!(Float, |logit, draw| draw.lt(logit.sigmoid()))),
};

pub(crate) static POISSON: Law = Law {
    name: "Poisson",
    is_wide: true,
    needs: "a finite rate that is not negative",
    is_valid: composite!(Float, |rate| is_finite(rate) & rate.ge(0.0)),
    log_prob: composite!(Float, |rate, k| unless(k.lt(0.0), k, |k| times_log(k, rate) - rate - (k + 1.0).lgamma())),
    summary: composite!(Float, |rate| => [rate, rate]),
    sampler: Sampler::Counts(|parameters, rng| {
        let rate = &parameters[0];
        rate.count_draws(&rate.constant(&[], 0.0)?, &rate.constant(&[], f64::INFINITY)?, rng)
    }),
};

pub(crate) static BINOMIAL: Law = Law {
    name: "Binomial",
    is_wide: true,
    needs: "a probability in [0, 1] and a count of trials that is not negative",
    is_valid: composite!(Float, |p, n| p.ge(0.0) & p.le(1.0) & n.ge(0.0)),
    log_prob: composite!(Float, |p, n, k| unless(k.lt(0.0) | k.gt(n), k, |k| {
        (n + 1.0).lgamma() - (k + 1.0).lgamma() - (n - k + 1.0).lgamma() + times_log(k, p) + times_log_of_rest(n - k, p)
    })),
    summary: composite!(Float, |p, n| => [n * p, n * p * (1.0 - p)]),
    sampler: Sampler::Counts(|parameters, rng| {
        let (p, n) = (&parameters[0], &parameters[1]);
        let rarer = map(composite!(Float, |p| p.min(1.0 - p)), [p.into()])?;
        let counts = rarer.mul(n)?.count_draws(&rarer, n, rng)?;
        map(composite!(Float, |p, n, k| p.gt(0.5).select(n - k, k)), [p.into(), n.into(), counts.into()])
    }),
};

static IS_LOCATION_AND_SCALE: &Composite =
    composite!(Float, |location, scale| is_finite(location) & is_positive(scale));
static ARE_POSITIVE: &Composite = composite!(Float, |first, second| is_positive(first) & is_positive(second));

/// A draw is kept from rounding to zero, where a density may be infinite.
pub(super) fn least_positive(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => f64::MIN_POSITIVE,
        DType::F16 => half::f16::MIN_POSITIVE.into(),
        _ => f32::MIN_POSITIVE.into(),
    }
}

fn is_finite(x: Sym) -> Sym {
    x.abs().lt(f64::INFINITY)
}

pub(super) fn is_positive(x: Sym) -> Sym {
    x.gt(0.0) & x.lt(f64::INFINITY)
}

fn square(x: Sym) -> Sym {
    x * x
}

fn digamma(x: Sym) -> Sym {
    x.polygamma(0.0)
}

fn log_sigmoid(x: Sym) -> Sym {
    (x.min(0.0) - (-x.abs()).exp().log1p()).with_derivative(&[x], &[|at| at.g * (-at.a).sigmoid()])
}

/// Minus infinity where `x` is outside the support. `formula` is given a harmless value there, for its gradient's sake.
fn unless<'g>(is_outside: Sym<'g>, x: Sym<'g>, formula: impl Fn(Sym<'g>) -> Sym<'g>) -> Sym<'g> {
    is_outside.select(f64::NEG_INFINITY, formula(is_outside.select(0.5, x)))
}

/// `factor * log(x)`, which is 0 if both are.
pub(super) fn times_log<'g>(factor: Sym<'g>, x: Sym<'g>) -> Sym<'g> {
    factor * (factor.eq(0.0) & x.eq(0.0)).select(1.0, x).log()
}

/// `factor * log(1 - x)`, likewise.
fn times_log_of_rest<'g>(factor: Sym<'g>, x: Sym<'g>) -> Sym<'g> {
    factor * (factor.eq(0.0) & x.eq(1.0)).select(0.0, -x).log1p()
}

fn log_beta<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    a.lgamma() + b.lgamma() - (a + b).lgamma()
}

fn normal_log_prob<'g>(mean: Sym<'g>, std: Sym<'g>, x: Sym<'g>) -> Sym<'g> {
    -0.5 * square((x - mean) / std) - std.log() - HALF_LOG_TAU
}

fn student_log_area<'g>(scale: Sym<'g>, df: Sym<'g>) -> Sym<'g> {
    scale.log() + 0.5 * df.log() + log_beta(0.5 * df, df.constant(0.5))
}
