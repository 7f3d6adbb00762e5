//! Logarithms. All write `x` as `2ⁿ m`, with `m` between `√½` and `√2`.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use super::{LN_2_HIGH, LN_2_LOW, MANTISSA_BITS, constants, polynomial};
use crate::simd::{Function, VectorF32};

/// `(ln(1 + f) - f) / f²`, where `1 + f` is `m`.
const LOG: [f32; 9] = [
    -0.5,
    3.333333e-1,
    -2.500082e-1,
    2.0001242e-1,
    -1.6623409e-1,
    1.420158e-1,
    -1.315961e-1,
    1.2762217e-1,
    -7.636439e-2,
];

/// log₁₀ 2 in two parts. The first has so few bits that its product with any exponent is exact.
const LOG10_2_HIGH: f32 = 3.010254e-1;
const LOG10_2_LOW: f32 = 4.605039e-6;

/// `n` and `ln m` of a positive, finite `x`. `correction` is added to the latter before it is rounded.
#[inline(always)]
fn exponent_and_log<V: VectorF32>(x: V, correction: V) -> (V, V) {
    let constant = constants(x);
    let subnormal = x.less(constant(f32::MIN_POSITIVE));
    let x = x * V::select(subnormal, constant((1 << MANTISSA_BITS) as f32), constant(1.0));
    let exponent = x.sub_bits(constant(FRAC_1_SQRT_2)).shift_bits_right(MANTISSA_BITS);
    let fraction = x.sub_bits(exponent.shift_bits_left(MANTISSA_BITS)) - constant(1.0);
    let log = polynomial(fraction, LOG).mul_add(fraction * fraction, correction) + fraction;
    (exponent.bits_to_float() - V::select(subnormal, constant(MANTISSA_BITS as f32), constant(0.0)), log)
}

/// `log` where `x` is positive and finite, and elsewhere what every logarithm of `x` is.
#[inline(always)]
fn with_special_values<V: VectorF32>(x: V, log: V) -> V {
    let constant = constants(x);
    let positive = V::select(x.less(constant(f32::INFINITY)), log, x);
    let other = V::select(x.equal(constant(0.0)), constant(f32::NEG_INFINITY), constant(f32::NAN));
    V::select(constant(0.0).less(x), positive, other)
}

/// `ln x + correction`.
#[inline(always)]
fn corrected_log<V: VectorF32>(x: V, correction: V) -> V {
    let constant = constants(x);
    let (exponent, log) = exponent_and_log(x, correction);
    with_special_values(x, exponent.mul_add(constant(LN_2_HIGH), exponent.mul_add(constant(LN_2_LOW), log)))
}

pub(crate) struct Log;

impl Function for Log {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        corrected_log(x, V::zero(x.simd()))
    }

    fn double(x: f64) -> f64 {
        x.ln()
    }
}

pub(crate) struct Log2;

impl Function for Log2 {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let (exponent, log) = exponent_and_log(x, constant(0.0));
        with_special_values(x, log.mul_add(constant(LOG2_E), exponent))
    }

    fn double(x: f64) -> f64 {
        x.log2()
    }
}

pub(crate) struct Log10;

impl Function for Log10 {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let (exponent, log) = exponent_and_log(x, constant(0.0));
        let low = log.mul_add(constant(LOG10_E), exponent * constant(LOG10_2_LOW));
        with_special_values(x, exponent.mul_add(constant(LOG10_2_HIGH), low))
    }

    fn double(x: f64) -> f64 {
        x.log10()
    }
}

pub(crate) struct Log1p;

impl Function for Log1p {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let sum = x + constant(1.0);
        let rounding_error = x - (sum - constant(1.0));
        V::select(x.equal(constant(0.0)), x, corrected_log(sum, rounding_error / sum))
    }

    fn double(x: f64) -> f64 {
        x.ln_1p()
    }
}
