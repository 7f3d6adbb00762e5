//! The special functions. Those of the gamma and error families are here.

mod airy;
mod bessel;
mod polynomial;

use super::{binary::binary_methods, unary::elementwise_methods};
use crate::{
    base::{Class, Result, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, Operand, map, op},
};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI};

impl DynTensor {
    elementwise_methods! {
        /// `1 - erf(x)`, accurate in the tail.
        erfc() for Float: |x| x.erfc();
        /// `exp(x²) * erfc(x)`, without overflow.
        erfcx() for Float: |x| x.erfcx();
        /// The inverse of the error function.
        erfinv() for Float: |x| x.erfinv();
        /// The standard normal distribution function.
        ndtr() for Float: |x| x.normal_cdf();
        /// The logarithm of `ndtr`, without underflow.
        log_ndtr() for Float: |x| log_normal_cdf(x);
        /// The inverse of `ndtr`.
        ndtri() for Float: |x| x.normal_quantile();
        /// The logarithm of the magnitude of the gamma function.
        lgamma() for Float: |x| x.lgamma();
        /// The derivative of `lgamma`.
        digamma() for Float: |x| x.polygamma(0.0);
    }

    binary_methods! {
        /// The regularised lower incomplete gamma function of shape `self`, for `Float`.
        igamma(x) = composite!(Float, |shape, x| shape.lower_gamma(x));
        /// `1 - igamma`, accurate in the tail, for `Float`.
        igammac(x) = composite!(Float, |shape, x| shape.upper_gamma(x));
        /// Hurwitz's zeta function of exponent `self`, for `Float`.
        zeta(q) = composite!(Float, |exponent, q| exponent.zeta(q));
    }

    /// The derivative of `digamma` of this `order`. See [`Tensor::polygamma`](crate::Tensor::polygamma).
    ///
    /// # Errors
    /// If the tensor is not `Float`.
    #[track_caller]
    pub fn polygamma(&self, order: u32) -> Result<DynTensor> {
        op("polygamma", || map(composite!(Float, |x, order| x.polygamma(order)), [self.into(), order.into()]))
    }

    /// The logarithm of the multivariate gamma function. See [`Tensor::mvlgamma`](crate::Tensor::mvlgamma).
    ///
    /// # Errors
    /// If the tensor is not `Float`, or `dimension` is 0.
    #[track_caller]
    pub fn mvlgamma(&self, dimension: usize) -> Result<DynTensor> {
        op("mvlgamma", || {
            self.require("the tensor", &[Class::Float])?;
            ensure!(dimension > 0, Value, "the dimension must be at least 1");
            let add_term = composite!(Float, |total, x, shift| total + (x - shift).lgamma() + shift * PI.ln());
            let x = self.in_precision(self.dtype().accumulator())?;
            let shifts = (1..dimension).map(|term| 0.5 * term as f64);
            let mut total = x.lgamma()?;
            for shift in shifts {
                total = map(add_term, [total.into(), (&x).into(), shift.into()])?;
            }
            total.in_precision(self.dtype())
        })
    }
}

/// The polynomial whose `coefficients` start at the constant term.
fn horner<'g>(x: Sym<'g>, coefficients: &[f64]) -> Sym<'g> {
    let terms = coefficients.iter().rev().map(|&coefficient| x.constant(coefficient));
    terms.reduce(|sum, term| sum * x + term).unwrap_or(x.constant(0.0))
}

fn log_normal_cdf(x: Sym) -> Sym {
    let below = (0.5 * (x * -FRAC_1_SQRT_2).erfcx()).log() - 0.5 * x * x;
    x.lt(0.0).select(below, (-(-x).normal_cdf()).log1p()).with_derivative(&[x], &[|at| at.g * density_over_cdf(at.a)])
}

/// Each branch is given a harmless argument where it is not taken, or its gradient of zero could become NaN.
fn density_over_cdf(x: Sym) -> Sym {
    const TWICE_THE_PEAK: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    let (below, above) = (x.lt(0.0).select(x, 0.0), x.lt(0.0).select(0.0, x));
    let of_above = 0.5 * TWICE_THE_PEAK * (-0.5 * above * above).exp() / above.normal_cdf();
    x.lt(0.0).select(TWICE_THE_PEAK / (below * -FRAC_1_SQRT_2).erfcx(), of_above)
}
