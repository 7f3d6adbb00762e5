//! The derivative rules that are too long for a row of the table of primitives.

use super::{Sym, primitive::At};
use std::f64::consts::FRAC_2_SQRT_PI;

/// `g` where `low` is below `high`, and half of it on a tie.
pub(crate) fn winnings<'g>(g: Sym<'g>, low: Sym<'g>, high: Sym<'g>) -> Sym<'g> {
    high.lt(low).select(0.0, high.eq(low).select(g * 0.5, g))
}

/// `factor * base.pow(exponent)`, which is 0 where `factor` is, whatever the power. So are its derivatives by `base`.
pub(super) fn monomial<'g>(factor: Sym<'g>, base: Sym<'g>, exponent: Sym<'g>) -> Sym<'g> {
    factor.eq(0.0).select(0.0, factor * base.pow(exponent)).with_derivative(
        &[factor, base, exponent],
        &[
            |at| at.g * at.b.pow(at.c),
            |at| at.g * monomial(at.a * at.c, at.b, at.c - 1.0),
            |at| (at.b.eq(0.0) & at.c.gt(0.0)).select(0.0, at.g * at.y * at.b.log()),
        ],
    )
}

/// A constant to divide values of this `size` by, so that their squares neither overflow nor vanish.
fn unit_for(size: Sym) -> Sym {
    (size.gt(0.0) & size.lt(f64::INFINITY)).select(size, 1.0).detach()
}

pub(super) fn over_root_of_square_plus(x: Sym, addend: f64) -> Sym {
    // Near 1 the division would round away what is left of `x² - 1`.
    let unit = unit_for(x.abs().gt(1e9).select(x.abs(), 1.0));
    ((x / unit) * (x / unit) + addend / unit / unit).rsqrt() / unit
}

/// The derivative of `atan2`, which is taken to be zero at the origin.
pub(super) fn over_squared_radius<'g>(at: At<'g>, numerator: Sym<'g>) -> Sym<'g> {
    let unit = unit_for(at.a.abs().max(at.b.abs()));
    let squared = (at.a / unit) * (at.a / unit) + (at.b / unit) * (at.b / unit);
    at.g * (numerator / unit) / squared.eq(0.0).select(1.0, squared) / unit
}

/// `2x erfcx(x) - 2/√π` cancels as `x` grows, and Laplace's continued fraction gives what is left. Each branch has a
/// harmless argument where it is not taken.
pub(super) fn erfcx_slope(at: At) -> Sym {
    let is_far = at.a.gt(4.0);
    let (near, far) = (is_far.select(0.0, at.a), is_far.select(at.a, 4.0));
    let rest = (1..=26).rev().fold(far.constant(0.0), |rest, k| 0.5 * f64::from(k) / (far + rest));
    at.g * is_far.select(-2.0 * rest * at.y, 2.0 * near * at.y - FRAC_2_SQRT_PI)
}

/// Near zero the density may have vanished while its slope has not, so that of one shape less stands in where it can.
pub(super) fn gamma_density_slope(at: At) -> Sym {
    let has_lower = at.a.gt(1.0);
    let lower = has_lower.select(at.a - 1.0, 1.0).gamma_density(at.b);
    at.g * (has_lower.select(lower, at.y * (at.a - 1.0) / at.a.ge(1.0).select(1.0, at.b)) - at.y)
}

/// The third and fourth kinds are the second, minus or plus that of one degree less.
pub(super) fn chebyshev_slope(at: At) -> Sym {
    let of_second_kind = |lower: f64| 2.0 * at.a.gegenbauer(at.b - lower, 2.0);
    let (own, lower) = (of_second_kind(1.0), of_second_kind(2.0));
    let of_others = at.c.eq(2.0).select(own, at.c.eq(3.0).select(own - lower, own + lower));
    at.g * at.c.eq(1.0).select(at.b * at.a.chebyshev(at.b - 1.0, 2.0), of_others)
}

/// For an argument along which the slope is not zero, but has no closed form.
pub(super) fn unknown(at: At) -> Sym {
    at.g.eq(0.0).select(at.g, at.g * f64::NAN)
}
