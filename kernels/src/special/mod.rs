//! The special functions that `libm` lacks, one `f64` at a time. `kernels/cuda/special.cuh` has the same methods.
//!
//! They use series, recurrences and iterations in place of fitted tables, and end when a term no longer counts.

mod bessel;
mod error;
mod gamma;
mod incomplete_gamma;
mod polynomial;

pub(crate) use bessel::scaled_bessel_i;
pub(crate) use error::{erfcx, erfinv, normal_quantile};
pub(crate) use gamma::{polygamma, zeta};
pub(crate) use incomplete_gamma::{gamma_density, incomplete_gamma};
pub(crate) use polynomial::{chebyshev, gegenbauer, hermite, laguerre};

/// A term of this size, relative to a sum, does not change it.
const NEGLIGIBLE: f64 = 1e-17;

/// The polynomial whose `coefficients` start at the constant term.
fn horner(x: f64, coefficients: &[f64]) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}
