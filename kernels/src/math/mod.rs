//! The accuracy of the vectorised `f32` functions that [`FloatUnary`](crate::elementwise::FloatUnary) names.
//!
//! The bounds are in units in the last place (ULP) of the exact result, so a correctly rounded function would have 0.5.
//! The tests hold every instruction set to them over a sweep of the whole range, subnormal results included.
//!
//! | function | ULP |
//! |---|---|
//! | `exp` | 1.5 |
//! | `exp2` | 1.5 |
//! | `expm1` | 2 |
//! | `log` | 1 |
//! | `log2` | 2 |
//! | `log10` | 2.5 |
//! | `log1p` | 1.5 |
//! | `sin` | 2.5 |
//! | `cos` | 2.5 |
//! | `tanh` | 3 |
//! | `sigmoid` | 3 |
//! | `erf` | 1.5 |
//! | `normal_cdf` | 8 |
//!
//! NaN, the infinities and the sign of zero behave as in C's `math.h`. A result depends on its own input alone, never
//! on its neighbours or its place in a slice, but its last bits may differ between processors with and without fused
//! multiply-add. The other functions, and all of `f64`, come from the standard library and `libm`.
//!
//! The polynomials are minimax fits, rounded to `f32` one coefficient at a time with the rest fitted again.

mod exponential;
mod gaussian;
mod logarithm;
#[cfg(test)]
mod tests;
mod trigonometric;

pub(crate) use exponential::{Exp, Exp2, ExpNonPositive, Expm1, Sigmoid, Tanh};
pub(crate) use gaussian::{Erf, NormalCdf};
pub(crate) use logarithm::{Log, Log1p, Log2, Log10};
pub(crate) use trigonometric::{Cos, Sin};

use crate::simd::{Vector, VectorF32};

/// Adding this to a number below 2²² rounds it to an integer, which then sits in the sum's low bits.
const ROUNDER: f32 = 12_582_912.0;
const MANTISSA_BITS: i32 = 23;
const EXPONENT_BIAS: u8 = 127;

/// ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
const LN_2_HIGH: f32 = 6.9314575e-1;
const LN_2_LOW: f32 = 1.4286068e-6;

/// `eˣ` for `x ≤ 0` or NaN, which is all that a softmax needs.
#[inline(always)]
pub(crate) fn exp_non_positive<V: Vector>(x: V) -> V {
    x.apply::<ExpNonPositive>()
}

/// A closure that puts a constant in every lane of a vector like `like`.
#[inline(always)]
fn constants<V: VectorF32>(like: V) -> impl Fn(f32) -> V {
    #[inline(always)]
    move |value| V::splat(like.simd(), value)
}

/// `scale` times the polynomial whose `coefficients` start at the constant term. The scaling is folded at compile time.
#[inline(always)]
fn scaled_polynomial<V: VectorF32, const N: usize>(x: V, coefficients: [f32; N], scale: f32) -> V {
    let constant = constants(x);
    let mut sum = constant(coefficients[N - 1] * scale);
    for power in (0..N - 1).rev() {
        sum = sum.mul_add(x, constant(coefficients[power] * scale));
    }
    sum
}

/// The polynomial whose `coefficients` start at the constant term.
#[inline(always)]
fn polynomial<V: VectorF32, const N: usize>(x: V, coefficients: [f32; N]) -> V {
    scaled_polynomial(x, coefficients, 1.0)
}

/// Limits `x` to `low..=high`, keeping NaN.
#[inline(always)]
fn clamp<V: VectorF32>(x: V, low: f32, high: f32) -> V {
    let constant = constants(x);
    constant(high).min(constant(low).max(x))
}
