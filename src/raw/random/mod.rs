//! Random tensors.

pub(crate) mod laws;
mod multivariate;
mod named;
mod replay;
mod rng;
mod univariate;
mod variates;
#[cfg(feature = "linalg")]
mod vector_normal;

pub(crate) use replay::Draws;
pub use rng::Rng;
pub(crate) use univariate::{Statistic, Univariate};

use crate::{
    backend::{AnyDevice, Device, Distribution, Reduction, Scan},
    base::{Class, DType, FloatType, Result, Scalar, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, map, op},
};
use std::ops::Range;

impl DynTensor {
    /// Uniform on `[0, 1)`. No value rounds up to 1, in any precision. See [`Float::rand`](crate::Float::rand).
    ///
    /// # Errors
    /// If the shape has more elements than can be addressed.
    #[track_caller]
    pub fn rand(shape: &[usize], dtype: FloatType, rng: &mut Rng, device: &impl Device) -> Result<DynTensor> {
        op("rand", || DynTensor::drawn(Distribution::Uniform, shape, dtype.into(), rng, &device.to_any()))
    }

    /// Normal, with mean 0 and variance 1. See [`Float::randn`](crate::Float::randn).
    ///
    /// # Errors
    /// As for [`DynTensor::rand`].
    #[track_caller]
    pub fn randn(shape: &[usize], dtype: FloatType, rng: &mut Rng, device: &impl Device) -> Result<DynTensor> {
        op("randn", || DynTensor::drawn(Distribution::Normal, shape, dtype.into(), rng, &device.to_any()))
    }

    /// Uniform on `range`, whose ends are first rounded to `dtype`. No value reaches the end.
    /// See [`Float::uniform`](crate::Float::uniform).
    ///
    /// # Errors
    /// If the range is empty or not finite in `dtype`.
    #[track_caller]
    pub fn uniform(
        shape: &[usize],
        range: Range<f64>,
        dtype: FloatType,
        rng: &mut Rng,
        device: &impl Device,
    ) -> Result<DynTensor> {
        op("uniform", || uniform(shape, range, dtype.into(), rng, &device.to_any()))
    }

    /// Normal, with this mean and standard deviation. See [`Float::normal`](crate::Float::normal).
    ///
    /// # Errors
    /// If `std` is negative or NaN.
    #[track_caller]
    pub fn normal(
        shape: &[usize],
        mean: f64,
        std: f64,
        dtype: FloatType,
        rng: &mut Rng,
        device: &impl Device,
    ) -> Result<DynTensor> {
        op("normal", || normal(shape, mean, std, dtype.into(), rng, &device.to_any()))
    }

    /// i64 values, uniform on `range`. See [`Int::randint`](crate::Int::randint).
    ///
    /// # Errors
    /// If the range is empty.
    #[track_caller]
    pub fn randint(shape: &[usize], range: Range<i64>, rng: &mut Rng, device: &impl Device) -> Result<DynTensor> {
        op("randint", || randint(shape, range, rng, &device.to_any()))
    }

    /// The i64 values `0..len` in a random order. See [`Int::randperm`](crate::Int::randperm).
    ///
    /// # Errors
    /// As for [`DynTensor::rand`].
    #[track_caller]
    #[doc(alias = "permutation")]
    pub fn randperm(len: usize, rng: &mut Rng, device: &impl Device) -> Result<DynTensor> {
        op("randperm", || {
            DynTensor::drawn(Distribution::Bits, &[len], DType::I64, rng, &device.to_any())?.sort_order(0, false)
        })
    }

    /// As [`DynTensor::rand`], with this tensor's shape, precision and device.
    /// See [`Tensor::rand_like`](crate::Tensor::rand_like).
    ///
    /// # Errors
    /// If it is not `Float`.
    #[track_caller]
    pub fn rand_like(&self, rng: &mut Rng) -> Result<DynTensor> {
        op("rand_like", || self.drawn_like(Distribution::Uniform, rng))
    }

    /// As [`DynTensor::randn`], with this tensor's shape, precision and device.
    /// See [`Tensor::randn_like`](crate::Tensor::randn_like).
    ///
    /// # Errors
    /// If it is not `Float`.
    #[track_caller]
    pub fn randn_like(&self, rng: &mut Rng) -> Result<DynTensor> {
        op("randn_like", || self.drawn_like(Distribution::Normal, rng))
    }

    /// A `Bool` tensor, each of whose elements is true with the probability given here.
    /// See [`Tensor::bernoulli`](crate::Tensor::bernoulli).
    ///
    /// # Errors
    /// If it is not `Float`, or a value is outside `[0, 1]`.
    #[track_caller]
    pub fn bernoulli(&self, rng: &mut Rng) -> Result<DynTensor> {
        op("bernoulli", || {
            let invalid = map(composite!(Float, |p| !(p.ge(0.0) & p.le(1.0))), [self.into()])?;
            let problem = || format!("a probability in {} is outside [0, 1]", self.describe());
            let chances = self.detach().unless(&invalid, &problem)?;
            map(composite!(Float, |p, draw| draw.lt(p)), [chances.into(), self.wide_uniform(self.shape(), rng)?.into()])
        })
    }

    /// Draws `count` i64 positions along the last axis, each with a chance in proportion to its weight here.
    /// See [`Tensor::multinomial`](crate::Tensor::multinomial).
    ///
    /// # Errors
    /// If a weight is negative or not finite, or a row has too few positive ones: one, or `count` without replacement.
    #[track_caller]
    pub fn multinomial(&self, count: usize, replacement: Replacement, rng: &mut Rng) -> Result<DynTensor> {
        op("multinomial", || {
            let last = self.axis(-1)?;
            let needed = if replacement == Replacement::With { 1 } else { count.max(1) };
            let weights = self.checked_weights(last, needed)?.in_precision(DType::F64)?;
            if replacement == Replacement::With {
                return weights.inverse_distribution(last, count, rng);
            }
            // The first arrivals of independent exponential clocks, one for each weight, are a draw without replacement.
            // Their logarithms keep that order, and do not overflow for the tiniest weights.
            let arrival = composite!(Float, |weight, draw| {
                weight.gt(0.0).select((-(-draw).log1p()).log() - weight.log(), f64::NAN)
            });
            let draws = weights.wide_uniform(self.shape(), rng)?;
            let arrivals = map(arrival, [weights.into(), draws.into()])?;
            arrivals.start_of_order(last, count, false)
        })
    }

    /// Zeroes each element with the given probability, and scales up the others so that the mean stays.
    /// See [`Tensor::dropout`](crate::Tensor::dropout).
    ///
    /// # Errors
    /// If it is not `Float`, or the probability is outside `[0, 1]`.
    #[track_caller]
    pub fn dropout(&self, probability: f64, rng: &mut Rng) -> Result<DynTensor> {
        op("dropout", || {
            self.require("the tensor", &[Class::Float])?;
            ensure!((0.0..=1.0).contains(&probability), Value, "the probability {probability} is outside [0, 1]");
            if probability == 0.0 {
                return Ok(self.unchanged());
            }
            let draws = self.drawn_for(Distribution::Uniform, self.shape(), DType::F32, rng)?;
            let kept = map(composite!(Float, |draw, p| draw.ge(p)), [draws.into(), probability.into()])?;
            let scale = if probability < 1.0 { 1.0 / (1.0 - probability) } else { 0.0 };
            let dropped = composite!(Float, |x, kept: Bool, scale| x * kept.select(scale, 0.0));
            map(dropped, [self.into(), kept.into(), scale.into()])
        })
    }

    fn drawn_like(&self, distribution: Distribution, rng: &mut Rng) -> Result<DynTensor> {
        let dtype = FloatType::try_from(self.dtype().real())?.into();
        let drawn = self.map_planes(&mut |_| self.drawn_for(distribution, self.shape(), dtype, rng))?;
        // The two parts share a variance of 1.
        let is_shared = self.is_complex() && matches!(distribution, Distribution::Normal);
        if is_shared { drawn.mul(std::f64::consts::FRAC_1_SQRT_2) } else { Ok(drawn) }
    }

    /// Uniform on `[0, 1)` in at least f32, since half precision has too few values to compare a probability with.
    fn wide_uniform(&self, shape: &[usize], rng: &mut Rng) -> Result<DynTensor> {
        self.drawn_for(Distribution::Uniform, shape, self.dtype().accumulator(), rng)
    }

    fn checked_weights(&self, last: usize, needed: usize) -> Result<DynTensor> {
        let invalid = map(composite!(Float, |w| !(w.ge(0.0) & w.lt(f64::INFINITY))), [self.into()])?;
        let (name, shape) = (self.axis_name(last), self.describe());
        let weights =
            self.detach().unless(&invalid, &|| format!("a weight in {shape} is negative, infinite or NaN"))?;
        let too_few = || format!("each row along axis {name} of {shape} needs at least {needed} positive weights");
        ensure!(self.shape()[last] >= needed, Value, "{}", too_few());
        let operands = &mut [self.into()];
        let positive = Elementwise::new(composite!(Float, |w| w.gt(0.0).cast(DType::I64)), operands)?;
        let positive = positive.reduce(Reduction::Sum, &[last])?;
        let short = map(composite!(Int, |have, needed| have.lt(needed)), [positive.into(), needed.into()])?;
        weights.unless(&short, &too_few)
    }

    /// For each of `count` draws, the first position whose running total exceeds it.
    fn inverse_distribution(&self, last: usize, count: usize, rng: &mut Rng) -> Result<DynTensor> {
        // With the largest weight at 1, a total neither overflows nor is so small that a target rounds up to it.
        let weights = self.div(self.reduced(Reduction::Max, &[last])?)?;
        let (totals, size) = (weights.scanned(Scan::Sum, last)?, self.shape()[last]);
        let shape = [&self.shape()[..last], &[count]].concat();
        let targets = self.wide_uniform(&shape, rng)?.mul(totals.narrowed(last, size - 1, 1))?;
        if count == 1 {
            // Counting the totals that it has passed is one kernel, where bisection is three for each bit.
            let operands = &mut [totals.into(), targets.into()];
            let passed = composite!(Float, |total, target| total.le(target).cast(DType::I64));
            return Elementwise::new(passed, operands)?.reduce(Reduction::Sum, &[last]);
        }
        let mut passed = DynTensor::filled(&shape, Scalar::Int(0), DType::I64, self.device())?;
        for step in (0..=size.ilog2()).rev().map(|bit| 1usize << bit) {
            let probe = composite!(Int, |passed, step, size| (passed + step).min(size) - 1.0);
            let total = totals.gathered(last, &map(probe, [(&passed).into(), step.into(), size.into()])?, false)?;
            let advance = composite!(Int, |passed, step, total: Float, target: Float| total
                .le(target)
                .select(passed + step, passed));
            passed = map(advance, [passed.into(), step.into(), total.into(), (&targets).into()])?;
        }
        Ok(passed)
    }
}

/// Whether a position that has been drawn can be drawn again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Replacement {
    /// It can: the draws are independent.
    With,
    /// It cannot: the draws are all different.
    Without,
}

fn uniform(shape: &[usize], range: Range<f64>, dtype: DType, rng: &mut Rng, device: &AnyDevice) -> Result<DynTensor> {
    let (low, high) = (dtype.round(range.start), dtype.round(range.end));
    ensure!(
        low < high && dtype.accumulator().round(high - low).is_finite(),
        Value,
        "{range:?} is empty or not finite in {dtype}"
    );
    let draws = DynTensor::drawn(Distribution::Uniform, shape, dtype.accumulator(), rng, device)?;
    let operands = &mut [draws.into(), low.into(), high.into()];
    let scaled = Elementwise::new(composite!(Float, |draw, low, high| low + draw * (high - low)), operands)?
        .storing(dtype)
        .run()?;
    map(composite!(Float, |x, low, high| x.lt(high).select(x, low)), [scaled.into(), low.into(), high.into()])
}

fn normal(shape: &[usize], mean: f64, std: f64, dtype: DType, rng: &mut Rng, device: &AnyDevice) -> Result<DynTensor> {
    ensure!(std >= 0.0, Value, "the standard deviation must not be negative, but it is {std}");
    let draws = DynTensor::drawn(Distribution::Normal, shape, dtype.accumulator(), rng, device)?;
    let operands = &mut [draws.into(), mean.into(), std.into()];
    Elementwise::new(composite!(Float, |draw, mean, std| mean + draw * std), operands)?.storing(dtype).run()
}

fn randint(shape: &[usize], range: Range<i64>, rng: &mut Rng, device: &AnyDevice) -> Result<DynTensor> {
    ensure!(range.start < range.end, Value, "the range {range:?} is empty");
    let bits = DynTensor::drawn(Distribution::Bits, shape, DType::I64, rng, device)?;
    let Some(width) = range.end.checked_sub(range.start) else {
        // The range covers over half of i64, so a word outside it comes inside when its top bit is flipped.
        let fold = composite!(Int, |x, low, high| (x.ge(low) & x.lt(high)).select(x, x ^ x.literal(i64::MIN.into())));
        return map(fold, [bits.into(), range.start.into(), range.end.into()]);
    };
    // The remainder of 63 random bits. Its bias is at most `width / 2^63`.
    let scale = composite!(Int, |bits, low, width| (bits & bits.literal(i64::MAX.into())).fmod(width) + low);
    map(scale, [bits.into(), range.start.into(), width.into()])
}
