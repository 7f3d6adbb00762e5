//! Activation functions.

use super::unary::elementwise_methods;
use crate::{
    base::{Class, Result, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, Elementwise, Operand, Rng, map, op},
};
use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

impl DynTensor {
    elementwise_methods! {
        /// `max(x, 0)`.
        relu() for Float Int: |x| relu(x);
        /// `x` where it is positive, and `negative_slope * x` elsewhere.
        leaky_relu(negative_slope) for Float: |x| leaky_relu(x, negative_slope);
        /// `elu`, with the constants that keep a mean of 0 and a variance of 1.
        selu() for Float: |x| 1.0507009873554805 * exponential_unit(x, x.constant(1.6732632423543772), x);
        /// `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.
        elu(alpha) for Float: |x| exponential_unit(x, alpha, x);
        /// `1 / (1 + exp(-x))`.
        sigmoid() for Float Complex: |x| x.sigmoid();
        /// The logarithm of the sigmoid, without underflow.
        logsigmoid() for Float: |x| -softplus(-x);
        /// `log(1 + exp(x))`, without overflow.
        softplus() for Float: |x| softplus(x);
        /// `x * sigmoid(x)`.
        silu() for Float Complex: |x| silu(x);
        /// `x` times the standard normal distribution function of `x`.
        gelu() for Float: |x| gelu(x);
        /// The approximation of `gelu` by `tanh`.
        gelu_tanh() for Float: |x| gelu_tanh(x);
        /// `x / 6 + 1 / 2`, clamped to `0..=1`.
        hardsigmoid() for Float: |x| hardsigmoid(x);
        /// 0 where `|x|` is at most `lambda`, and `x` elsewhere.
        hardshrink(lambda) for Float: |x| shrunk(x, lambda, x);
        /// `x - tanh(x)`.
        tanhshrink() for Float Complex: |x| x - x.tanh();
        /// `softplus(beta * x) / beta`, or `x` where `beta * x` is above `threshold`.
        softplus_with(beta, threshold) for Float: |x| (x * beta).gt(threshold).select(x, softplus(x * beta) / beta);
        /// `x * hardsigmoid(x)`.
        hardswish() for Float: |x| x * hardsigmoid(x);
        /// `x * tanh(softplus(x))`.
        mish() for Float: |x| x * softplus(x).tanh();
        /// `x / (1 + |x|)`.
        softsign() for Float Complex: |x| x / (x.abs() + 1.0);
    }

    /// `x` where it is above `threshold`, and `value` elsewhere. See [`Tensor::threshold`](crate::Tensor::threshold).
    ///
    /// # Errors
    /// If the tensor is not `Float`.
    #[track_caller]
    pub fn threshold(&self, threshold: f64, value: f64) -> Result<DynTensor> {
        let function = composite!(Float, |x, threshold, value| x.le(threshold).select(value, x));
        let threshold = Operand::from(threshold).rounded_to(self.dtype());
        op("threshold", || map(function, [self.into(), threshold, value.into()]))
    }

    /// `x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere.
    /// See [`Tensor::celu`](crate::Tensor::celu).
    ///
    /// # Errors
    /// If the tensor is not `Float`, or `alpha` is zero.
    #[track_caller]
    pub fn celu(&self, alpha: f64) -> Result<DynTensor> {
        op("celu", || {
            ensure!(alpha != 0.0, Value, "alpha divides the input, so it cannot be 0");
            map(composite!(Float, |x, alpha| exponential_unit(x, alpha, x / alpha)), [self.into(), alpha.into()])
        })
    }

    /// Moves each element towards zero by `lambda`, but not past it.
    /// See [`Tensor::softshrink`](crate::Tensor::softshrink).
    ///
    /// # Errors
    /// If the tensor is not `Float`, or `lambda` is negative or NaN.
    #[track_caller]
    pub fn softshrink(&self, lambda: f64) -> Result<DynTensor> {
        op("softshrink", || {
            ensure!(lambda >= 0.0, Value, "lambda is a distance, so it cannot be {lambda}");
            map(composite!(Float, |x, lambda| shrunk(x, lambda, x - lambda.copysign(x))), [self.into(), lambda.into()])
        })
    }

    /// `leaky_relu` with slopes drawn from `lower` to `upper`, or with their mean if there is no generator.
    /// See [`Tensor::rrelu`](crate::Tensor::rrelu).
    ///
    /// # Errors
    /// If the tensor is not `Float`, `lower` is above `upper`, or either is not finite.
    #[track_caller]
    pub fn rrelu(&self, lower: f64, upper: f64, rng: Option<&mut Rng>) -> Result<DynTensor> {
        op("rrelu", || {
            self.require("the tensor", &[Class::Float])?;
            let width = upper - lower;
            ensure!(width >= 0.0 && width.is_finite(), Value, "no slope can be drawn from {lower} to {upper}");
            let Some(rng) = rng else { return self.leaky_relu(lower.midpoint(upper)) };
            let draws = DynTensor::rand(self.shape(), self.dtype().accumulator().try_into()?, rng, self.device())?;
            let function = composite!(Float, |x, draw, lower, width| leaky_relu(x, lower + draw * width));
            let operands = &mut [self.into(), draws.into(), lower.into(), width.into()];
            Elementwise::new(function, operands)?.storing(self.dtype()).run()
        })
    }
}

/// Its derivative reads the result, which the next layer keeps anyway, and lets the input go.
pub(in crate::raw) fn relu(x: Sym) -> Sym {
    x.max(0.0).with_derivative(&[x], &[|at| at.y.le(0.0).select(0.0, at.g)])
}

fn hardsigmoid(x: Sym) -> Sym {
    (x / 6.0 + 0.5).max(0.0).min(1.0).with_derivative(&[x], &[|at| at.a.abs().lt(3.0).select(at.g / 6.0, 0.0)])
}

/// 0 within `lambda` of zero, and `outside` beyond, which has a slope of 1.
fn shrunk<'g>(x: Sym<'g>, lambda: Sym<'g>, outside: Sym<'g>) -> Sym<'g> {
    let value = x.abs().le(lambda).select(0.0, outside);
    value.with_derivative(&[x, lambda], &[|at| at.a.abs().gt(at.b).select(at.g, 0.0)])
}

fn leaky_relu<'g>(x: Sym<'g>, slope: Sym<'g>) -> Sym<'g> {
    x.gt(0.0).select(x, x * slope)
}

/// The exponential is kept from overflowing where it is not taken, or its gradient of zero would become NaN. At zero
/// the slope is that from the left, and the curvature that from the right, as in PyTorch.
fn exponential_unit<'g>(x: Sym<'g>, alpha: Sym<'g>, exponent: Sym<'g>) -> Sym<'g> {
    let is_positive = x.gt(0.0);
    let exponent = is_positive.select(0.0, exponent);
    let curve = exponent.expm1().with_derivative(&[exponent], &[|at| at.g * at.a.eq(0.0).select(0.0, at.a).exp()]);
    is_positive.select(x, alpha * curve)
}

/// The kinks of `max` and `abs` cancel in the value, but would not in a mechanical second derivative.
pub(in crate::raw) fn softplus(x: Sym) -> Sym {
    (x.max(0.0) + (-x.abs()).exp().log1p()).with_derivative(&[x], &[|at| at.g * at.a.sigmoid()])
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2u)`, which does not cancel for negative `u`.
pub(in crate::raw) fn gelu_tanh(x: Sym) -> Sym {
    const LINEAR: f64 = SQRT_2 * FRAC_2_SQRT_PI;
    const CUBIC: f64 = 0.044715 * LINEAR;
    x * (x * (x * x * CUBIC + LINEAR)).sigmoid()
}

pub(in crate::raw) fn silu(x: Sym) -> Sym {
    x * x.sigmoid()
}

pub(in crate::raw) fn gelu(x: Sym) -> Sym {
    x * x.normal_cdf()
}
