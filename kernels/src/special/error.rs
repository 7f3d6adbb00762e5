//! The scaled error function, and the inverses.

use super::horner;
use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI, SQRT_2};

/// `exp(x²) erfc(x)`.
pub(crate) fn erfcx(x: f64) -> f64 {
    if x > 26.0 {
        let series = horner(-0.5 / (x * x), &[1.0, 1.0, 3.0, 15.0, 105.0, 945.0, 10395.0, 135135.0]);
        return 0.5 * FRAC_2_SQRT_PI / x * series;
    }
    if x < -27.0 {
        return f64::INFINITY;
    }
    // The exponential would magnify the rounding of the square several hundredfold.
    let square = x * x;
    square.exp() * (libm::erfc(x) * (1.0 + x.mul_add(x, -square)))
}

pub(crate) fn erfinv(y: f64) -> f64 {
    inverse(y.abs(), 1.0 - y.abs()).copysign(y)
}

/// The inverse of the standard normal distribution function.
pub(crate) fn normal_quantile(p: f64) -> f64 {
    (SQRT_2 * inverse((2.0 * p - 1.0).abs(), 2.0 * p.min(1.0 - p))).copysign(p - 0.5)
}

/// Where `erf` is `inner` and `erfc` is `outer`. The smaller of the two has all its digits, so it decides.
fn inverse(inner: f64, outer: f64) -> f64 {
    if outer == 0.0 {
        return f64::INFINITY;
    }
    if inner < 1e-8 {
        return inner / FRAC_2_SQRT_PI;
    }
    // Winitzki's approximation has about three digits, and each step of Halley's method triples them.
    const SHAPE: f64 = 0.147;
    let log = if inner < outer { (-inner * inner).ln_1p() } else { (outer * (1.0 + inner)).ln() };
    let middle = FRAC_2_PI / SHAPE + 0.5 * log;
    let mut x = ((middle * middle - log / SHAPE).sqrt() - middle).sqrt();
    for _ in 0..2 {
        // Newton's step, and minus half the ratio of the second derivative to the first.
        let (step, bend) = if inner < outer {
            ((libm::erf(x) - inner) * (x * x).exp() / FRAC_2_SQRT_PI, x)
        } else {
            // The logarithm of the tail is nearly a parabola, and does not underflow.
            let scaled = erfcx(x);
            let hazard = FRAC_2_SQRT_PI / scaled;
            ((outer.ln() + x * x - scaled.ln()) / hazard, x - 0.5 * hazard)
        };
        x -= step / (1.0 + step * bend);
    }
    x
}
