//! The error function and the normal distribution function.

use std::f32::consts::LOG2_E;
use std::f64::consts::FRAC_1_SQRT_2;

use super::exponential::{ExpNonPositive, NonPositiveExponent};
use super::{LN_2_HIGH, LN_2_LOW, constants, polynomial};
use crate::simd::{Function, Simd, VectorF32};

/// `erf(x) / x - 1` in powers of `x²`, for `|x| ≤ 1`.
const ERF_NEAR_ZERO: [f32; 7] =
    [1.2837917e-1, -3.7612626e-1, 1.1283579e-1, -2.6853347e-2, 5.187162e-3, -7.997853e-4, 7.806903e-5];
/// `ln erfc(x)` in powers of `x - 1`, for `1 ≤ x ≤ 4`. Beyond that `erf` rounds to one.
const LOG_ERFC: [f32; 7] =
    [-1.8496056, -2.638963, -8.431662e-1, -4.1304342e-2, 9.560457e-3, -1.5927305e-3, 1.2930352e-4];

/// `Φ(-x) / exp(-x² / 2)` as a quotient, for `0 ≤ x ≤ TAIL_END`.
const TAIL_NUMERATOR: [f32; 5] = [0.5, 4.3759513e-1, 1.8268165e-1, 4.0436562e-2, 4.0841717e-3];
const TAIL_DENOMINATOR: [f32; 6] = [1.0, 1.6730751, 1.2002803, 4.6800065e-1, 1.0136597e-1, 1.0237379e-2];
/// Beyond this the tail rounds to zero.
const TAIL_END: f32 = 14.5;

pub(crate) struct Erf;

impl Function for Erf {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let one = constant(1.0);
        let magnitude = constant(4.0).min(x.abs());
        let near = polynomial(magnitude * magnitude, ERF_NEAR_ZERO).mul_add(magnitude, magnitude);
        let far = one - ExpNonPositive::single(polynomial(magnitude - one, LOG_ERFC));
        V::select(magnitude.less(one), near, far) | x.sign_bit()
    }

    fn double(x: f64) -> f64 {
        libm::erf(x)
    }
}

pub(crate) struct NormalCdf;

impl Function for NormalCdf {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let magnitude = constant(TAIL_END).min(x.abs());
        let exponent = NonPositiveExponent::nearest(magnitude * magnitude, -0.5 * LOG2_E);
        let remainder = minus_half_square(magnitude, exponent.value * constant(-LN_2_HIGH));
        let remainder = exponent.value.mul_add(constant(-LN_2_LOW), remainder);
        let ratio = polynomial(magnitude, TAIL_NUMERATOR) / polynomial(magnitude, TAIL_DENOMINATOR);
        let tail = exponent.exp_times(remainder, ratio);
        V::select(x.less(constant(0.0)), tail, constant(1.0) - tail)
    }

    fn double(x: f64) -> f64 {
        0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
    }
}

/// `start - x² / 2` without rounding the square, an error that the exponential would magnify up to a hundredfold.
#[inline(always)]
fn minus_half_square<V: VectorF32>(x: V, start: V) -> V {
    let constant = constants(x);
    let minus_half = constant(-0.5);
    if V::Simd::FUSED {
        return x.mul_add(x * minus_half, start);
    }
    // Twelve bits square exactly.
    let high = x & constant(f32::from_bits(0xffff_f000));
    (high * high * minus_half + start) + (x - high) * (x + high) * minus_half
}
