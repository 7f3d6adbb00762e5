//! The gamma distribution: its density, and the regularised incomplete gamma functions.

use super::{NEGLIGIBLE, gamma::corrections, horner};
use std::f64::consts::{PI, TAU};

const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;

/// The first three functions of Temme's uniform expansion, in powers of `η`.
const TEMME: [&[f64]; 3] = [
    &[
        -1.0 / 3.0,
        1.0 / 12.0,
        -2.0 / 135.0,
        1.0 / 864.0,
        1.0 / 2835.0,
        -139.0 / 777600.0,
        1.0 / 25515.0,
        -571.0 / 261273600.0,
        -281.0 / 151559100.0,
    ],
    &[-1.0 / 540.0, -1.0 / 288.0, 1.0 / 378.0, -77.0 / 77760.0, 1.0 / 4860.0],
    &[25.0 / 6048.0, -139.0 / 51840.0],
];

/// `x - a - a ln(x / a)`, without cancelling where `x` is near `a`.
fn deviance(a: f64, x: f64) -> f64 {
    let ratio = (0.5 * x - 0.5 * a) / (0.5 * x + 0.5 * a);
    if ratio.abs() > 0.3 {
        return x - a - a * (x / a).ln();
    }
    let series = (1..=16).rev().fold(0.0, |sum, k| (sum + 1.0 / f64::from(2 * k + 1)) * ratio * ratio);
    ratio * (x - a - a * (2.0 * series))
}

/// `xᵃ e⁻ˣ / Γ(a + 1)`.
fn poisson(a: f64, x: f64) -> f64 {
    match () {
        _ if a == 0.0 || x == f64::INFINITY => (-x).exp(),
        _ if a < 10.0 => (a * x.ln() - x - libm::lgamma(a + 1.0)).exp(),
        _ => (-deviance(a, x) - a * corrections(0.0, a)).exp() / (TAU.sqrt() * a.sqrt()),
    }
}

/// `xᵃ⁻¹ e⁻ˣ / Γ(a)`.
pub(crate) fn gamma_density(a: f64, x: f64) -> f64 {
    match () {
        _ if a < 0.0 || x < 0.0 => f64::NAN,
        _ if a >= 1.0 => poisson(a - 1.0, x),
        _ if x == 0.0 => a / 0.0,
        _ => poisson(a, x) * a / x,
    }
}

/// The integral of that density up to `x`, or from `x` on if `is_upper`.
pub(crate) fn incomplete_gamma(a: f64, x: f64, is_upper: bool) -> f64 {
    if !(a >= 0.0 && x >= 0.0) || (a == x && (a == 0.0 || a.is_infinite())) {
        return f64::NAN;
    }
    // Each method gives one tail, which is the smaller or nearly so.
    let (tail, gives_upper) = match () {
        _ if a == 0.0 || x.is_infinite() => (0.0, true),
        _ if x == 0.0 || a.is_infinite() => (0.0, false),
        _ if a > 1e5 => (uniform_tail(a, x), x >= a),
        _ if x >= a.max(1.1) => (upper_fraction(a, x), true),
        _ if is_upper && a < 1.0 => (upper_series(a, x), true),
        _ => (lower_series(a, x), false),
    };
    if gives_upper == is_upper { tail } else { 1.0 - tail }
}

fn lower_series(a: f64, x: f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0, 1.0, 1.0);
    while term > NEGLIGIBLE * sum {
        term *= x / (a + k);
        sum += term;
        k += 1.0;
    }
    sum * poisson(a, x)
}

/// For a small `a` the lower tail is nearly 1 even at a small `x`, so the 1 is taken off its first term.
fn upper_series(a: f64, x: f64) -> f64 {
    let (mut sum, mut term) = (0.0, 1.0);
    for k in (1..=20).map(f64::from) {
        term *= -x / k;
        sum += term / (a + k);
    }
    // The slope of lgamma restores the digits of `a` that the sum rounds away.
    let rounded = 1.0 + a;
    let log_factorial = libm::lgamma(rounded) + (a - (rounded - 1.0)) * (PI * PI / 6.0 * a - EULER_GAMMA);
    let log_first = a * x.ln() - log_factorial;
    -log_first.exp_m1() - log_first.exp() * a * sum
}

/// Legendre's continued fraction, as a sum of the differences between its convergents.
fn upper_fraction(a: f64, x: f64) -> f64 {
    let mut denominator = x - a + 1.0;
    let mut ratio = 1.0 / denominator;
    let (mut sum, mut term, mut k) = (ratio, ratio, 1.0);
    while term.abs() > NEGLIGIBLE * sum {
        denominator += 2.0;
        let carried = k * (a - k) * ratio;
        ratio = 1.0 / (denominator + carried);
        term *= -carried * ratio;
        sum += term;
        k += 1.0;
    }
    a * sum * poisson(a, x)
}

/// The other methods would take about `9√a` steps.
fn uniform_tail(a: f64, x: f64) -> f64 {
    let deviance = deviance(a, x);
    if deviance > 750.0 {
        return 0.0;
    }
    let sign = if x >= a { 1.0 } else { -1.0 };
    let eta = sign * (2.0 * deviance / a).sqrt();
    let series = horner(1.0 / a, &TEMME.map(|coefficients| horner(eta, coefficients)));
    0.5 * libm::erfc(deviance.sqrt()) + sign * (-deviance).exp() * series / (TAU.sqrt() * a.sqrt())
}
