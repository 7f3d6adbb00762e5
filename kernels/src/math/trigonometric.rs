//! Sine and cosine. Both write `|x|` as `n π/2 + r`, and pick `±sin r` or `±cos r` by the two low bits of `n`.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2};

use super::{ROUNDER, constants, polynomial};
use crate::simd::{Function, Simd, VectorF32};

/// `(sin r - r) / r³` and `cos r` in powers of `r²`, for `|r|` up to a little over `π/4`.
const SIN: [f32; 3] = [-1.6666652e-1, 8.332011e-3, -1.9495051e-4];
const COS: [f32; 5] = [1.0, -0.5, 4.166664e-2, -1.3887126e-3, 2.4411222e-5];

/// `π/2` as a sum, and the greatest `|x|` from which subtracting multiples of the parts leaves an accurate `r`.
struct Reduction {
    parts: &'static [f32],
    limit: f32,
}

impl Reduction {
    #[inline(always)]
    fn of<V: VectorF32>() -> Self {
        if V::Simd::FUSED {
            Self { parts: &[FRAC_PI_2, -4.371139e-8, -1.7151245e-15], limit: 262_144.0 }
        } else {
            // Parts of twelve bits, whose products with `n` are exact.
            Self { parts: &[1.5708008, -4.4535846e-6, -8.706138e-10, 6.223372e-14], limit: 4096.0 }
        }
    }
}

/// `sin(magnitude + quarter_turns * π/2)`.
#[inline(always)]
fn shifted_sine<V: VectorF32>(magnitude: V, quarter_turns: f32) -> V {
    let constant = constants(magnitude);
    let rounder = constant(ROUNDER + quarter_turns);
    let quadrant_bits = magnitude.mul_add(constant(FRAC_2_PI), rounder);
    let multiple = quadrant_bits - rounder;
    let mut r = magnitude;
    for part in Reduction::of::<V>().parts {
        r = multiple.mul_add(constant(-part), r);
    }
    let square = r * r;
    let sine = polynomial(square, SIN).mul_add(square * r, r);
    let cosine = polynomial(square, COS);
    let odd = (quadrant_bits.shift_bits_left(31) | constant(1.0)).less(constant(0.0));
    V::select(odd, cosine, sine) ^ quadrant_bits.shift_bits_left(30).sign_bit()
}

/// `result`, except in the lanes where `x` is too large to reduce, which go through `F` in `f64`.
#[inline(always)]
fn with_huge_lanes<F: Function, V: VectorF32>(x: V, result: V) -> V {
    let huge = V::splat(x.simd(), Reduction::of::<V>().limit).less(x.abs());
    if V::any(huge) { V::select(huge, x.map_lanes(|lane| F::double(lane.into()) as f32), result) } else { result }
}

pub(crate) struct Sin;

impl Function for Sin {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        with_huge_lanes::<Self, V>(x, shifted_sine(x.abs(), 0.0) ^ x.sign_bit())
    }

    fn double(x: f64) -> f64 {
        x.sin()
    }
}

pub(crate) struct Cos;

impl Function for Cos {
    #[inline(always)]
    fn single<V: VectorF32>(x: V) -> V {
        with_huge_lanes::<Self, V>(x, shifted_sine(x.abs(), 1.0))
    }

    fn double(x: f64) -> f64 {
        x.cos()
    }
}
