//! Orthogonal polynomials. A `degree` is whole, and a negative one gives 0.

/// A recurrence takes a step for each degree, so one that is beyond all use gives NaN instead of hanging.
const HIGHEST_DEGREE: f64 = 16_777_216.0;

/// Starts from 1 and `first`. `next` takes `k` and the polynomials of degree `k` and `k - 1`.
fn recur(degree: f64, first: f64, next: impl Fn(f64, f64, f64) -> f64) -> f64 {
    if degree <= 0.0 {
        return f64::from(degree == 0.0);
    }
    let (mut previous, mut current, mut k) = (1.0, if degree <= HIGHEST_DEGREE { first } else { f64::NAN }, 1.0);
    while k < degree && !current.is_nan() {
        (previous, current) = (current, next(k, current, previous));
        k += 1.0;
    }
    current
}

/// Of the first to the fourth `kind`: T, U, V or W.
pub(crate) fn chebyshev(x: f64, degree: f64, kind: f64) -> f64 {
    let kind = kind as u8;
    if degree > 32.0 && x.abs() < 1.0 {
        // An angle near π would have lost its digits. Reflection swaps V and W.
        let angle = x.abs().acos();
        let value = match kind {
            1 => (degree * angle).cos(),
            2 => ((degree + 1.0) * angle).sin() / angle.sin(),
            _ if (kind == 3) == (x >= 0.0) => ((degree + 0.5) * angle).cos() / (0.5 * angle).cos(),
            _ => ((degree + 0.5) * angle).sin() / (0.5 * angle).sin(),
        };
        return if x < 0.0 && degree % 2.0 == 1.0 { -value } else { value };
    }
    let first = match kind {
        1 => x,
        2 => 2.0 * x,
        3 => 2.0 * x - 1.0,
        _ => 2.0 * x + 1.0,
    };
    recur(degree, first, |_, current, previous| 2.0 * x * current - previous)
}

/// Legendre's where `alpha` is a half.
pub(crate) fn gegenbauer(x: f64, degree: f64, alpha: f64) -> f64 {
    recur(degree, 2.0 * alpha * x, |k, current, previous| {
        (2.0 * (k + alpha) * x * current - (k + 2.0 * alpha - 1.0) * previous) / (k + 1.0)
    })
}

/// The probabilists' where `scale` is 1, and the physicists' where it is 2.
pub(crate) fn hermite(x: f64, degree: f64, scale: f64) -> f64 {
    recur(degree, scale * x, |k, current, previous| scale * (x * current - k * previous))
}

/// The generalised ones, which are the plain ones where `alpha` is 0.
pub(crate) fn laguerre(x: f64, degree: f64, alpha: f64) -> f64 {
    recur(degree, 1.0 + alpha - x, |k, current, previous| {
        ((2.0 * k + 1.0 + alpha - x) * current - (k + alpha) * previous) / (k + 1.0)
    })
}
