//! The modified Bessel functions of the first kind.

use super::NEGLIGIBLE;
use std::f64::consts::TAU;

/// `exp(-|x|) Iₙ(x)`, for a small whole `order`.
pub(crate) fn scaled_bessel_i(x: f64, order: f64) -> f64 {
    let (size, order) = (x.abs(), order.abs());
    let (mut sum, mut term, mut k) = (1.0, 1.0f64, 1.0);
    let scale = if size < 20.0 + order * order {
        while term > NEGLIGIBLE * sum {
            term *= 0.25 * size * size / (k * (k + order));
            sum += term;
            k += 1.0;
        }
        (1..=order as u32).fold((-size).exp(), |scale, k| scale * 0.5 * size / f64::from(k))
    } else {
        // Hankel's series diverges, but from here on only after its terms have become negligible.
        while term.abs() > NEGLIGIBLE {
            term *= ((k - 0.5) * (k - 0.5) - order * order) / (2.0 * k * size);
            sum += term;
            k += 1.0;
        }
        1.0 / (TAU.sqrt() * size.sqrt())
    };
    if order % 2.0 == 1.0 { (scale * sum).copysign(x) } else { scale * sum }
}
