//! The Bessel functions of orders 0 and 1.

use super::horner;
use crate::{
    base::Result,
    ir::{Sym, composite},
    raw::maths::unary::{elementwise_methods, sine_over_angle},
    raw::{DynTensor, map, op},
};
use std::f64::consts::{LN_2, SQRT_2};

const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;

impl DynTensor {
    elementwise_methods! {
        /// The Bessel function of the first kind, of order 0.
        bessel_j0() for Float: |x| x.bessel_j(0.0);
        /// The Bessel function of the first kind, of order 1.
        bessel_j1() for Float: |x| x.bessel_j(1.0);
        /// The Bessel function of the second kind, of order 0.
        bessel_y0() for Float: |x| x.bessel_y(0.0);
        /// The Bessel function of the second kind, of order 1.
        bessel_y1() for Float: |x| x.bessel_y(1.0);
        /// `sin(x) / x`, which is 1 at zero.
        spherical_bessel_j0() for Float: |x| x.abs().eq(f64::INFINITY).select(0.0, sine_over_angle(x));

        /// The modified Bessel function of the first kind, of order 0.
        i0() for Float: |x| modified_i(x, x.constant(0.0));
        /// The modified Bessel function of the first kind, of order 1.
        i1() for Float: |x| modified_i(x, x.constant(1.0));
        /// `exp(-|x|) * i0(x)`, without overflow.
        i0e() for Float: |x| x.scaled_bessel_i(0.0);
        /// `exp(-|x|) * i1(x)`, without overflow.
        i1e() for Float: |x| x.scaled_bessel_i(1.0);

        /// The modified Bessel function of the second kind, of order 0.
        modified_bessel_k0() for Float: |x| k0(x);
        /// The modified Bessel function of the second kind, of order 1.
        modified_bessel_k1() for Float: |x| k1(x);
        /// `exp(x) * modified_bessel_k0(x)`, without underflow.
        scaled_modified_bessel_k0() for Float: |x| scaled_k0(x);
        /// `exp(x) * modified_bessel_k1(x)`, without underflow.
        scaled_modified_bessel_k1() for Float: |x| scaled_k1(x);
    }
}

/// The exponential comes in halves, since it overflows a little before the result does.
fn modified_i<'g>(x: Sym<'g>, order: Sym<'g>) -> Sym<'g> {
    let half = (0.5 * x.abs()).exp();
    (x.scaled_bessel_i(order) * half * half).with_derivative(
        &[x, order],
        &[|at| at.g * (0.5 * modified_i(at.a, at.b - 1.0) + 0.5 * modified_i(at.a, at.b + 1.0))],
    )
}

fn k0(x: Sym) -> Sym {
    modified_k(x, false)[0].with_derivative(&[x], &[|at| -at.g * k1(at.a)])
}

fn k1(x: Sym) -> Sym {
    modified_k(x, false)[1].with_derivative(&[x], &[|at| -at.g * (k0(at.a) + at.y / at.a)])
}

fn scaled_k0(x: Sym) -> Sym {
    modified_k(x, true)[0].with_derivative(&[x], &[|at| at.g * (at.y - scaled_k1(at.a))])
}

fn scaled_k1(x: Sym) -> Sym {
    modified_k(x, true)[1].with_derivative(&[x], &[|at| at.g * (at.y - scaled_k0(at.a) - at.y / at.a)])
}

/// Of orders 0 and 1. A program keeps only the one that it reads.
fn modified_k(x: Sym, is_scaled: bool) -> [Sym; 2] {
    let (near, far) = (k_series(x), scaled_k_integrals(x));
    let (of_near, of_far) = if is_scaled { (x.exp(), x.constant(1.0)) } else { (x.constant(1.0), (-x).exp()) };
    [0, 1].map(|order| x.gt(1.0).select(far[order] * of_far, near[order] * of_near))
}

/// The series in `x² / 4`, for `x` up to 1.
fn k_series(x: Sym) -> [Sym; 2] {
    const TERMS: usize = 10;
    let [mut plain0, mut weighted0, mut plain1, mut weighted1] = [[0.0; TERMS]; 4];
    let (mut over_factorial_squared, mut harmonic) = (1.0, 0.0);
    for k in 0..TERMS {
        let next = 1.0 / (k + 1) as f64;
        (plain0[k], plain1[k]) = (over_factorial_squared, over_factorial_squared * next);
        (weighted0[k], weighted1[k]) = (plain0[k] * harmonic, plain1[k] * (harmonic + 0.5 * next));
        over_factorial_squared *= next * next;
        harmonic += next;
    }
    let (square, log) = (0.25 * x * x, x.log() + (EULER_GAMMA - LN_2));
    let beside_pole = 0.5 * x * (log * horner(square, &plain1) - horner(square, &weighted1));
    [horner(square, &weighted0) - log * horner(square, &plain0), x.eq(0.0).select(f64::INFINITY, 1.0 / x + beside_pole)]
}

/// `exp(x) K₀(x)` is the integral over positive `u` of `exp(-u²) √2 / √(x + u² / 2)`, and `K₁` has a further factor of
/// `1 + u² / x`. From `x = 1` on these are so smooth that the trapezoidal rule gives every digit.
fn scaled_k_integrals(x: Sym) -> [Sym; 2] {
    const STEP: f64 = 7.0 / 32.0;
    let [mut plain, mut weighted] = [x.constant(0.0); 2];
    for k in (0..30).rev() {
        let square = (STEP * f64::from(k)).powi(2);
        let weight = SQRT_2 * STEP * (-square).exp() * if k == 0 { 0.5 } else { 1.0 };
        let height = (x + 0.5 * square).rsqrt();
        (plain, weighted) = (plain + height * weight, weighted + height * (weight * square));
    }
    [plain, plain + weighted / x]
}
