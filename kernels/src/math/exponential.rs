//! The exponential and the functions made from it. All write `x` as `n ln 2 + r`, so that `eˣ = 2ⁿ eʳ` with `r` small.

use std::f32::consts::{LN_2, LOG2_E};

use super::{
    EXPONENT_BIAS, LN_2_HIGH, LN_2_LOW, MANTISSA_BITS, ROUNDER, clamp, constants, polynomial, scaled_polynomial,
};
use crate::simd::{Function, VectorF32};

/// `eʳ` for `|r| ≤ ln 2 / 2`.
const EXP: [f32; 7] = [1.0, 1.0, 4.9999997e-1, 1.6666546e-1, 4.1667435e-2, 8.366259e-3, 1.3870646e-3];
/// `2ʳ` for `|r| ≤ 1 / 2`.
const EXP2: [f32; 7] = [1.0, LN_2, 2.4022648e-1, 5.55036e-2, 9.618506e-3, 1.3390806e-3, 1.5326461e-4];

/// Below this `eˣ` rounds to zero.
const UNDERFLOW: f32 = -104.0;
/// Above this `eˣ` rounds to infinity.
const OVERFLOW: f32 = 89.0;

/// The integer `n`, both as a float and, plus `BIAS`, in the low bits of another.
#[derive(Clone, Copy)]
pub(super) struct Exponent<V, const BIAS: u8> {
    pub(super) value: V,
    bits: V,
}

impl<V: VectorF32, const BIAS: u8> Exponent<V, BIAS> {
    /// The integer nearest to `x * factor`.
    #[inline(always)]
    pub(super) fn nearest(x: V, factor: f32) -> Self {
        let constant = constants(x);
        let rounder = constant(ROUNDER + f32::from(BIAS));
        let bits = x.mul_add(constant(factor), rounder);
        Self { value: bits - rounder, bits }
    }

    /// `x - n ln 2`.
    #[inline(always)]
    fn remainder(self, x: V) -> V {
        let constant = constants(x);
        self.value.mul_add(constant(-LN_2_LOW), self.value.mul_add(constant(-LN_2_HIGH), x))
    }

    /// `2^(n + BIAS - 127)`, which must be a normal number.
    #[inline(always)]
    fn power(self) -> V {
        self.bits.shift_bits_left(MANTISSA_BITS)
    }
}

/// An exponent whose power may overflow or be subnormal, so that it is applied in two halves, each with its own bias.
type AnyExponent<V> = Exponent<V, { 2 * EXPONENT_BIAS }>;

impl<V: VectorF32> AnyExponent<V> {
    /// `value * 2ⁿ`.
    #[inline(always)]
    fn scale(self, value: V) -> V {
        let first = self.bits.shift_bits_right(1).shift_bits_left(MANTISSA_BITS);
        value * first * self.power().sub_bits(first)
    }
}

/// An exponent in `-158..=0`. Its power is taken 2³² too large, which keeps it normal, and `eʳ` that much too small.
pub(super) type NonPositiveExponent<V> = Exponent<V, { EXPONENT_BIAS + 32 }>;

impl<V: VectorF32> NonPositiveExponent<V> {
    const SCALE: f32 = 1.0 / (1_u64 << 32) as f32;

    /// `2ⁿ eʳ`.
    #[inline(always)]
    fn exp(self, remainder: V) -> V {
        scaled_polynomial(remainder, EXP, Self::SCALE) * self.power()
    }

    /// `factor * 2ⁿ eʳ`. It sums even and odd powers side by side, which rounds a little more, but halves the wait.
    #[inline(always)]
    pub(super) fn exp_times(self, remainder: V, factor: V) -> V {
        let square = remainder * remainder;
        let even = scaled_polynomial(square, [EXP[0], EXP[2], EXP[4], EXP[6]], Self::SCALE);
        let odd = scaled_polynomial(square, [EXP[1], EXP[3], EXP[5]], Self::SCALE);
        odd.mul_add(remainder, even) * (factor * self.power())
    }
}

/// `eʳ - 1` for `|r| ≤ ln 2 / 2`.
#[inline(always)]
fn expm1_near_zero<V: VectorF32>(r: V) -> V {
    let [_, _, higher_terms @ ..] = EXP;
    polynomial(r, higher_terms).mul_add(r * r, r)
}

pub(crate) struct Exp;

impl Function for Exp {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let x = clamp(x, UNDERFLOW, OVERFLOW);
        let exponent = AnyExponent::nearest(x, LOG2_E);
        exponent.scale(polynomial(exponent.remainder(x), EXP))
    }

    fn double(x: f64) -> f64 {
        x.exp()
    }
}

/// A cheaper [`Exp`] for `x ≤ 0` or NaN.
pub(crate) struct ExpNonPositive;

impl Function for ExpNonPositive {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let x = constant(UNDERFLOW).max(x);
        let exponent = NonPositiveExponent::nearest(x, LOG2_E);
        exponent.exp(exponent.remainder(x))
    }

    fn double(x: f64) -> f64 {
        x.exp()
    }
}

pub(crate) struct Exp2;

impl Function for Exp2 {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let x = clamp(x, -151.0, 129.0);
        let exponent = AnyExponent::nearest(x, 1.0);
        exponent.scale(polynomial(x - exponent.value, EXP2))
    }

    fn double(x: f64) -> f64 {
        x.exp2()
    }
}

pub(crate) struct Expm1;

impl Function for Expm1 {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let limited = clamp(x, -20.0, OVERFLOW);
        // 2ⁿ may overflow where the result does not, so this works with half of everything.
        let exponent = Exponent::<V, { EXPONENT_BIAS - 1 }>::nearest(limited, LOG2_E);
        let half_power = exponent.power();
        let half = expm1_near_zero(exponent.remainder(limited)).mul_add(half_power, half_power - constant(0.5));
        V::select(x.abs().less(constant(1e-8)), x, half + half)
    }

    fn double(x: f64) -> f64 {
        x.exp_m1()
    }
}

pub(crate) struct Tanh;

impl Function for Tanh {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let magnitude = constant(10.0).min(x.abs());
        let doubled = magnitude + magnitude;
        let exponent = Exponent::<V, EXPONENT_BIAS>::nearest(doubled, LOG2_E);
        let power = exponent.power();
        let expm1 = expm1_near_zero(exponent.remainder(doubled)).mul_add(power, power - constant(1.0));
        (expm1 / (expm1 + constant(2.0))) | x.sign_bit()
    }

    fn double(x: f64) -> f64 {
        x.tanh()
    }
}

pub(crate) struct Sigmoid;

impl Function for Sigmoid {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        let constant = constants(x);
        let small = ExpNonPositive::single(x | constant(-0.0));
        V::select(x.less(constant(0.0)), small, constant(1.0)) / (constant(1.0) + small)
    }

    fn double(x: f64) -> f64 {
        let small = (-x.abs()).exp();
        (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
    }
}
