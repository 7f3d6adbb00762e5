//! Draws from distributions whose parameters are numbers.

use super::Rng;
use crate::{
    backend::{AnyDevice, Device, Distribution},
    base::{DType, FloatType, Result, ensure},
    ir::{Composite, Sym, composite},
    raw::{DynTensor, Elementwise, op},
};
use std::f64::consts::PI;

impl DynTensor {
    /// Cauchy, with this median and half width. See [`Float::cauchy`](crate::Float::cauchy).
    ///
    /// # Errors
    /// If `scale` is not positive and finite.
    #[track_caller]
    pub fn cauchy(
        shape: &[usize],
        median: f64,
        scale: f64,
        dtype: FloatType,
        rng: &mut Rng,
        device: &impl Device,
    ) -> Result<DynTensor> {
        op("cauchy", || drawn(&CAUCHY, shape, [median, scale], dtype.into(), rng, &device.to_any()))
    }

    /// Exponential, with a mean of `1 / rate`. See [`Float::exponential`](crate::Float::exponential).
    ///
    /// # Errors
    /// If `rate` is not positive and finite.
    #[track_caller]
    pub fn exponential(
        shape: &[usize],
        rate: f64,
        dtype: FloatType,
        rng: &mut Rng,
        device: &impl Device,
    ) -> Result<DynTensor> {
        op("exponential", || drawn(&EXPONENTIAL, shape, [0.0, rate], dtype.into(), rng, &device.to_any()))
    }

    /// Values whose logarithms are normal, with this mean and standard deviation.
    /// See [`Float::log_normal`](crate::Float::log_normal).
    ///
    /// # Errors
    /// If `std` is not positive and finite.
    #[track_caller]
    pub fn log_normal(
        shape: &[usize],
        mean: f64,
        std: f64,
        dtype: FloatType,
        rng: &mut Rng,
        device: &impl Device,
    ) -> Result<DynTensor> {
        op("log_normal", || drawn(&LOG_NORMAL, shape, [mean, std], dtype.into(), rng, &device.to_any()))
    }

    /// i64 counts of the trials up to and including a first success. See [`Int::geometric`](crate::Int::geometric).
    ///
    /// # Errors
    /// If `probability` is outside `(0, 1]`.
    #[track_caller]
    pub fn geometric(shape: &[usize], probability: f64, rng: &mut Rng, device: &impl Device) -> Result<DynTensor> {
        op("geometric", || {
            ensure!(probability <= 1.0, Value, "the probability must be at most 1, but it is {probability}");
            drawn(&GEOMETRIC, shape, [1.0, probability], DType::I64, rng, &device.to_any())
        })
    }
}

/// A function of one draw, an offset and a positive number.
struct Recipe {
    source: Distribution,
    positive: &'static str,
    function: &'static Composite,
}

static CAUCHY: Recipe = Recipe {
    source: Distribution::Uniform,
    positive: "scale",
    function: composite!(Float, |draw, median, scale| median + scale * standard_cauchy(draw)),
};
static EXPONENTIAL: Recipe = Recipe {
    source: Distribution::Uniform,
    positive: "rate",
    function: composite!(Float, |draw, least, rate| least + standard_exponential(draw) / rate),
};
static LOG_NORMAL: Recipe = Recipe {
    source: Distribution::Normal,
    positive: "standard deviation",
    function: composite!(Float, |draw, mean, std| (mean + std * draw).exp()),
};
static GEOMETRIC: Recipe = Recipe {
    source: Distribution::Uniform,
    positive: "probability",
    function: composite!(Float, |draw, least, p| {
        (least + (standard_exponential(draw) / -(-p).log1p()).floor()).cast(DType::I64)
    }),
};

pub(super) fn standard_cauchy(uniform: Sym) -> Sym {
    ((uniform - 0.5) * PI).tan()
}

/// Finite, as a uniform draw is below 1.
pub(super) fn standard_exponential(uniform: Sym) -> Sym {
    -(-uniform).log1p()
}

fn drawn(
    recipe: &Recipe,
    shape: &[usize],
    [offset, positive]: [f64; 2],
    dtype: DType,
    rng: &mut Rng,
    device: &AnyDevice,
) -> Result<DynTensor> {
    let name = recipe.positive;
    ensure!(
        positive > 0.0 && positive.is_finite(),
        Value,
        "the {name} must be positive and finite, but it is {positive}"
    );
    let wide = if dtype.is_float() { dtype.accumulator() } else { DType::F64 };
    let draws = DynTensor::drawn(recipe.source, shape, wide, rng, device)?;
    Elementwise::new(recipe.function, &mut [draws.into(), offset.into(), positive.into()])?.storing(dtype).run()
}
