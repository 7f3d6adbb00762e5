//! The derivatives of the logarithm of the gamma function, and Hurwitz's zeta function.

use super::NEGLIGIBLE;
use std::f64::consts::PI;

/// B₂ to B₂₀.
const BERNOULLI: [f64; 10] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
    -174611.0 / 330.0,
];

/// `Σ Bₖ (s)ₖ₋₁ / (k! xᵏ)` over even `k`, with a rising factorial: what Euler and Maclaurin add to the integral of a
/// power. At `s = 0` the factor `s` is left out, which gives Stirling's series over `x`.
#[inline]
pub(super) fn corrections(s: f64, x: f64) -> f64 {
    let inverse_square = 1.0 / (x * x);
    let (mut sum, mut factor, mut k) = (0.0, if s == 0.0 { 0.5 } else { 0.5 * s } * inverse_square, 2.0);
    for bernoulli in BERNOULLI {
        sum += bernoulli * factor;
        factor *= (s + k - 1.0) * (s + k) / ((k + 1.0) * (k + 2.0)) * inverse_square;
        k += 2.0;
    }
    sum
}

fn digamma(mut x: f64) -> f64 {
    if x == 0.0 {
        return -1.0 / x;
    }
    let mut sum = 0.0;
    if x < 0.0 {
        let offset = x - x.round();
        sum = if offset == 0.0 { f64::NAN } else { -PI / (PI * offset).tan() };
        x = 1.0 - x;
    }
    while x < 10.0 {
        sum -= 1.0 / x;
        x += 1.0;
    }
    sum + (x.ln() - 0.5 / x - corrections(1.0, x))
}

/// The derivative of the digamma function of a whole `order`, which may be 0.
pub(crate) fn polygamma(x: f64, order: f64) -> f64 {
    if order == 0.0 {
        return digamma(x);
    }
    let size = libm::tgamma(order + 1.0) * zeta(order + 1.0, x);
    if order % 2.0 == 1.0 { size } else { -size }
}

/// `Σ (q + k)⁻ˢ` over `k` from 0.
pub(crate) fn zeta(s: f64, q: f64) -> f64 {
    match () {
        _ if s == 1.0 => f64::INFINITY,
        _ if s < 1.0 || s.is_nan() || q.is_nan() => f64::NAN,
        _ if q > 0.0 => zeta_of_positive(s, q),
        _ if q == q.floor() => f64::INFINITY,
        _ if s != s.floor() => f64::NAN,
        _ => {
            // The negative terms, however many, are the difference of two whole series.
            let sign = if s % 2.0 == 0.0 { 1.0 } else { -1.0 };
            let both_ways = zeta_of_positive(s, q - q.floor()) + sign * zeta_of_positive(s, q.ceil() - q);
            both_ways - sign * zeta_of_positive(s, 1.0 - q)
        }
    }
}

fn zeta_of_positive(s: f64, mut q: f64) -> f64 {
    let mut sum = 0.0;
    while q < s + 9.0 {
        let term = if s == 2.0 { 1.0 / (q * q) } else { q.powf(-s) };
        sum += term;
        if term * (q / (s - 1.0)) <= NEGLIGIBLE * sum || sum.is_infinite() {
            return sum;
        }
        q += 1.0;
    }
    let power = q.powf(1.0 - s);
    if power == 0.0 { sum } else { sum + power * (1.0 / (s - 1.0) + 0.5 / q + corrections(s, q)) }
}
