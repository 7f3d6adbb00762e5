//! Draws that need rejection. They take a fixed count of rounds, so that nothing is read back from the device.
//!
//! Every tensor here is f64.

use super::Rng;
use crate::{
    backend::Distribution,
    base::{DType, Result},
    ir::{Sym, composite},
    raw::{DynTensor, map},
};

/// A round rejects under 5% of the time, so about 1 draw in 10^10 is left with a value near the mean.
const GAMMA_ROUNDS: usize = 8;
/// A round rejects under 30% of the time, so about 1 draw in 10^9 is left with the mode.
const COUNT_ROUNDS: usize = 17;
/// Below this mean, counts are found by adding up their chances.
const SMALL_MEAN: f64 = 10.0;
/// The chance of a greater count at such a mean is below 10^-12.
const MOST_AT_A_SMALL_MEAN: u8 = 40;

impl DynTensor {
    pub(super) fn noise(&self, source: Distribution, rng: &mut Rng) -> Result<DynTensor> {
        self.drawn_for(source, self.shape(), self.dtype().accumulator(), rng)
    }

    /// The logarithms of gamma draws with these concentrations and a rate of 1. The draws themselves could underflow.
    ///
    /// The method is Marsaglia's and Tsang's. A gradient reaches the concentrations.
    pub(super) fn log_gamma_draws(&self, rng: &mut Rng) -> Result<DynTensor> {
        let raised = map(composite!(Float, |a| a.lt(1.0).select(a + 1.0, a)), [self.in_precision(DType::F64)?.into()])?;
        let fixed = raised.detach();
        let round = composite!(Float, |earlier, a, normal, uniform| {
            let d = a - 1.0 / 3.0;
            let root = 1.0 + normal * (9.0 * d).rsqrt();
            let cube = root * root * root;
            let accepts = root.gt(0.0) & uniform.log().lt(0.5 * normal * normal + d * (1.0 - cube + cube.log()));
            accepts.select(d * cube, earlier)
        });
        let mut drawn = fixed.clone();
        for _ in 0..GAMMA_ROUNDS {
            let (normal, uniform) = (fixed.noise(Distribution::Normal, rng)?, fixed.noise(Distribution::Uniform, rng)?);
            drawn = map(round, [drawn.into(), (&fixed).into(), normal.into(), uniform.into()])?;
        }
        // A draw at `a + 1`, times a uniform one to the power of `1 / a`, is a draw at `a`.
        let finish = composite!(Float, |drawn, raised, a, uniform| {
            let log = drawn.log().with_derivative(&[raised, drawn], &[|at| at.g * log_gamma_slope(at.a, at.b)]);
            log + a.lt(1.0).select((-uniform).log1p(), 0.0) / a
        });
        let uniform = fixed.noise(Distribution::Uniform, rng)?;
        map(finish, [drawn.into(), raised.into(), self.in_precision(DType::F64)?.into(), uniform.into()])
    }

    /// Binomial counts with these means, as floats. Where `chance` is 0 they are Poisson's, which is the limit.
    ///
    /// At large means the method is Hörmann's transformed rejection.
    pub(super) fn count_draws(&self, chance: &DynTensor, trials: &DynTensor, rng: &mut Rng) -> Result<DynTensor> {
        let mode = composite!(Float, |mean, p, n| log_weight((mean + p).floor(), mean, p, n));
        let at_mode = map(mode, [self.into(), chance.into(), trials.into()])?;
        let round = composite!(Float, |earlier, mean, p, n, at_mode, u, v| {
            let spread = (mean * (1.0 - p)).sqrt();
            let b = 1.15 + 2.53 * spread;
            let a = -0.0873 + 0.0248 * b + 0.01 * p;
            let margin = 0.5 - (u - 0.5).abs();
            let k = ((2.0 * a / margin + b) * (u - 0.5) + mean + 0.5).floor();
            let height = v * (2.83 + 5.1 / b) * spread / (a / (margin * margin) + b);
            (k.ge(0.0) & k.le(n) & height.log().le(log_weight(k, mean, p, n) - at_mode)).select(k, earlier)
        });
        let mut large = self.add(chance)?.floor()?;
        for _ in 0..COUNT_ROUNDS {
            let (u, v) = (self.noise(Distribution::Uniform, rng)?, self.noise(Distribution::Uniform, rng)?);
            let operands =
                [large.into(), self.into(), chance.into(), trials.into(), (&at_mode).into(), u.into(), v.into()];
            large = map(round, operands)?;
        }
        let choose =
            composite!(Float, |large, mean, p, n, u| mean.lt(SMALL_MEAN).select(by_inversion(mean, p, n, u), large));
        let u = self.noise(Distribution::Uniform, rng)?;
        map(choose, [large.into(), self.into(), chance.into(), trials.into(), u.into()])
    }
}

/// How the logarithm of the draw `x` moves with the concentration `a`, if its quantile stays. `a` is at least 1.
fn log_gamma_slope<'g>(a: Sym<'g>, x: Sym<'g>) -> Sym<'g> {
    // The incomplete gamma function's derivative in `a` has no closed form. The smaller tail has the more digits.
    let step = 1e-4 * a.sqrt();
    let tail = |a: Sym<'g>, is_low: Sym<'g>| is_low.select(-a.lower_gamma(x), a.upper_gamma(x));
    let change = (tail(a + step, x.lt(a)) - tail(a - step, x.lt(a))) / (2.0 * step);
    change * (x + a.lgamma() - a * x.log()).exp()
}

/// The logarithm of the chance of the count `k`, up to a term that all counts share.
fn log_weight<'g>(k: Sym<'g>, mean: Sym<'g>, p: Sym<'g>, n: Sym<'g>) -> Sym<'g> {
    let binomial = k * (p / (1.0 - p)).log() - (n - k + 1.0).lgamma();
    p.eq(0.0).select(k * mean.log(), binomial) - (k + 1.0).lgamma()
}

fn by_inversion<'g>(mean: Sym<'g>, p: Sym<'g>, n: Sym<'g>, uniform: Sym<'g>) -> Sym<'g> {
    let mut chance = p.eq(0.0).select(-mean, n * (-p).log1p()).exp();
    let (mut left, mut count) = (uniform, uniform.constant(0.0));
    for k in (0..MOST_AT_A_SMALL_MEAN).map(f64::from) {
        left = left - chance;
        count = count + left.ge(0.0).select(1.0, 0.0);
        chance = chance * (mean - k * p) / ((k + 1.0) * (1.0 - p));
    }
    count.min(n)
}
