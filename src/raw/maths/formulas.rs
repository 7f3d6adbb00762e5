//! Short formulas that would overflow, cancel or give NaN at their edges if they were written out.

use super::{binary::binary_methods, unary::elementwise_methods};
use crate::{
    base::{Class, DType, Result},
    ir::{Sym, composite},
    raw::{DynTensor, Operand, map, op},
};
use std::f64::consts::{LN_2, LOG2_E, PI};

impl DynTensor {
    elementwise_methods! {
        /// Degrees as radians.
        deg2rad() for Float: |x| x * (PI / 180.0);
        /// Radians as degrees.
        rad2deg() for Float: |x| x * (180.0 / PI);
        /// `log(x / (1 - x))`, the inverse of the sigmoid.
        logit() for Float: |x| logit(x);
        /// `logit`, with `x` held within `eps..=1 - eps`.
        logit_clamped(eps) for Float: |x| logit(x.lt(eps).select(eps, x.gt(1.0 - eps).select(1.0 - eps, x)));
        /// `-x log(x)`, which is 0 at zero and minus infinity below it.
        entr() for Float: |x| {
            let value = x.lt(0.0).select(f64::NEG_INFINITY, x.eq(0.0).select(0.0, -x * x.log()));
            value.with_derivative(&[x], &[|at| -at.g * (at.a.log() + 1.0)])
        };
    }

    binary_methods! {
        /// `sqrt(self² + other²)` without overflow, for `Float`.
        hypot(other) = composite!(Float, |a, b| a.hypot(b));
        /// `log(exp(self) + exp(other))` without overflow, for `Float` and `Complex`.
        logaddexp(other) = composite!(Float Complex, |a, b| log_add_exp(a, b));
        /// `log2(exp2(self) + exp2(other))` without overflow, for `Float`.
        logaddexp2(other) = composite!(Float, |a, b| {
            (a.max(b) + minus_distance(a, b).exp2().log1p() * LOG2_E).with_derivative(
                &[a, b],
                &[|at| at.g * ((at.a - at.b) * LN_2).sigmoid(), |at| at.g * ((at.b - at.a) * LN_2).sigmoid()],
            )
        });
        /// `self * log(y)`, which is 0 where `self` is, for `Float`.
        xlogy(y) = composite!(Float, |x, y| times_log(x, y, y.log()));
        /// `self * log(1 + y)`, which is 0 where `self` is, for `Float`.
        xlog1py(y) = composite!(Float, |x, y| times_log(x, y + 1.0, y.log1p()));
        /// 0 below zero, `at_zero` at it and 1 above it, for `Float` and `Int`.
        heaviside(at_zero) = composite!(Float Int, |x, at_zero| {
            x.eq(0.0).select(at_zero, x.gt(0.0).select(x.constant(1.0), 0.0))
        });
    }

    /// `self + weight * (end - self)`, which is exactly `end` where `weight` is 1.
    /// See [`Tensor::lerp`](crate::Tensor::lerp).
    ///
    /// # Errors
    /// If an operand is `Int` or `Bool`, the devices differ, or the shapes do not broadcast.
    #[track_caller]
    pub fn lerp<'a>(&self, end: impl Into<Operand<'a>>, weight: impl Into<Operand<'a>>) -> Result<DynTensor> {
        self.between(end.into(), weight.into())
    }

    #[track_caller]
    fn between(&self, end: Operand, weight: Operand) -> Result<DynTensor> {
        let function = composite!(Float Complex, |start, end, weight| {
            let is_early = weight.abs().lt(0.5);
            let value = is_early.select(start, end) + is_early.select(weight, weight - 1.0) * (end - start);
            if value.class() == Class::Complex {
                return vec![value];
            }
            value.with_derivative(
                &[start, end, weight],
                &[|at| at.g * (1.0 - at.c), |at| at.g * at.c, |at| at.g * (at.b - at.a)],
            )
        });
        op("lerp", || map(function, [self.into(), end, weight]))
    }

    /// `pow` in 64 bits, whatever the kinds and precisions. See [`Tensor::float_power`](crate::Tensor::float_power).
    ///
    /// # Errors
    /// If the devices differ, or the shapes do not broadcast.
    #[track_caller]
    pub fn float_power<'a>(&self, exponent: impl Into<Operand<'a>>) -> Result<DynTensor> {
        self.power_in_f64(exponent.into())
    }

    #[track_caller]
    fn power_in_f64(&self, exponent: Operand) -> Result<DynTensor> {
        let widened = |x: &DynTensor| x.cast(if x.is_complex() { DType::C128 } else { DType::F64 });
        op("float_power", || {
            let wide_exponent = exponent.tensor().map(widened).transpose()?;
            widened(self)?.pow(wide_exponent.map_or(exponent, Operand::from))
        })
    }
}

/// Near a half the quotient is near 1, so its distance from 1 is worked out instead.
fn logit(x: Sym) -> Sym {
    let value = x.lt(0.25).select((x / (1.0 - x)).log(), ((2.0 * x - 1.0) / (1.0 - x)).log1p());
    value.with_derivative(
        &[x],
        &[|at| at.g / (at.a * (1.0 - at.a)) * (at.a.lt(0.0) | at.a.gt(1.0)).select(f64::NAN, 1.0)],
    )
}

fn log_add_exp<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    if a.class() == Class::Float && b.class() == Class::Float {
        return (a.max(b) + minus_distance(a, b).exp().log1p())
            .with_derivative(&[a, b], &[|at| at.g * (at.a - at.b).sigmoid(), |at| at.g * (at.b - at.a).sigmoid()]);
    }
    let is_less = a.real().lt(b.real());
    let (low, high) = (is_less.select(a, b), is_less.select(b, a));
    let are_infinite = low.real().eq(high.real()) & low.real().abs().eq(f64::INFINITY);
    high + Sym::complex(are_infinite.select(0.0, (low - high).real()), low.imag() - high.imag()).exp().log1p()
}

/// Equal infinities are no distance apart.
fn minus_distance<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    a.eq(b).select(0.0, -(a - b).abs())
}

/// `x * log`, where `log` is that of `y`. It is zero along `x = 0`, and taken to be flat there if `y` has no logarithm.
fn times_log<'g>(x: Sym<'g>, y: Sym<'g>, log: Sym<'g>) -> Sym<'g> {
    (x.eq(0.0) & y.eq(y)).select(0.0, x * log).with_derivative(
        &[x, y, log.detach()],
        &[|at| (at.a.eq(0.0) & at.b.le(0.0)).select(0.0, times_log(at.g, at.b, at.c)), |at| at.g * at.a / at.b],
    )
}
