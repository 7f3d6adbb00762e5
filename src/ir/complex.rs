//! Scalar primitives on complex values, written in real ones. So no device knows of complex numbers.
//!
//! Every formula is smooth where its function is, and so its mechanical derivatives are right at every order. That is why
//! a sign is taken with `select` and never with `abs`, whose slope at zero is 0.

use super::{Primitive, Sym};
use crate::base::{Class, DType, Scalar};
use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

impl<'g> Sym<'g> {
    pub fn complex(re: Sym<'g>, im: Sym<'g>) -> Self {
        re.graph.pair(re, im)
    }

    /// The real and the imaginary part, of a `Complex` or a `Float`.
    pub fn planes(self) -> [Self; 2] {
        if self.class == Class::Complex { self.graph.planes(self) } else { [self, self.constant(0.0)] }
    }

    pub fn real(self) -> Self {
        self.planes()[0]
    }

    pub fn imag(self) -> Self {
        self.planes()[1]
    }

    pub fn conj(self) -> Self {
        if self.class == Class::Complex { Sym::complex(self.real(), -self.imag()) } else { self }
    }

    /// The square of the magnitude.
    pub fn abs_squared(self) -> Self {
        let [a, b] = self.planes();
        if self.class == Class::Complex { a * a + b * b } else { a * a }
    }

    /// Whether `test` holds of this number, or of either of its parts.
    pub fn any_plane(self, test: fn(Sym<'g>) -> Sym<'g>) -> Self {
        if self.class == Class::Complex { test(self.real()) | test(self.imag()) } else { test(self) }
    }

    fn by_planes(self, change: impl Fn(Sym<'g>) -> Sym<'g>) -> Self {
        Sym::complex(change(self.real()), change(self.imag()))
    }

    pub(super) fn detach_planes(self) -> Self {
        self.by_planes(Sym::detach)
    }
}

/// At least one of `args` is `Complex`.
pub(super) fn apply<'g>(primitive: Primitive, args: &[Sym<'g>]) -> Sym<'g> {
    let (z, w) = (args[0], args[args.len().min(2) - 1]);
    let ([a, b], [c, d]) = (z.planes(), w.planes());
    let (z_is_real, w_is_real) = (z.class == Class::Float, w.class == Class::Float);
    let (re, im) = match primitive {
        Primitive::Neg => (-a, -b),
        Primitive::Add if z_is_real => (a + c, d),
        Primitive::Add | Primitive::Sub if w_is_real => (Sym::apply(primitive, &[a, c]), b),
        Primitive::Add => (a + c, b + d),
        Primitive::Sub => (a - c, b - d),
        Primitive::Mul if z_is_real => (a * c, a * d),
        Primitive::Mul | Primitive::Div if w_is_real => return z.by_planes(|part| Sym::apply(primitive, &[part, c])),
        Primitive::Mul => (a * c - b * d, a * d + b * c),
        Primitive::Div => return quotient(z, w),
        Primitive::Reciprocal => return quotient(a.constant(1.0), z),
        Primitive::Select => (args[2].select(a, c), args[2].select(b, d)),
        Primitive::Eq => return a.eq(c) & b.eq(d),
        Primitive::Ne => return a.ne(c) | b.ne(d),
        Primitive::Cast(DType::Bool) => return z.ne(0.0),
        Primitive::Abs => return magnitude(a, b),
        Primitive::Sign => return z.eq(0.0).select(0.0, z / z.eq(0.0).select(1.0, magnitude(a, b))),
        Primitive::Sqrt => return root(a, b),
        Primitive::Rsqrt => return root(a, b).reciprocal(),
        Primitive::Exp => (a.exp() * b.cos(), times_sine(a.exp(), b)),
        Primitive::Exp2 => return (z * LN_2).exp(),
        Primitive::Expm1 => (a.expm1() * b.cos() - (b * 0.5).sin().abs_squared() * 2.0, times_sine(a.exp(), b)),
        Primitive::Log => return logarithm(a, b),
        Primitive::Log2 => return z.log() * LOG2_E,
        Primitive::Log10 => return z.log() * LOG10_E,
        Primitive::Log1p => {
            let is_small = a.abs().max(b.abs()).lt(0.5);
            let (x, y) = (is_small.select(a, 0.0), is_small.select(b, 0.0));
            let plain = logarithm(a + 1.0, b);
            (is_small.select((x * (x + 2.0) + y * y).log1p() * 0.5, plain.real()), plain.imag())
        }
        Primitive::Pow => {
            let is_power_of_zero = z.eq(0.0) & (c.gt(0.0) | w.eq(0.0));
            let power = (logarithm(is_power_of_zero.select(1.0, a), b) * w).exp();
            return is_power_of_zero.select(w.eq(0.0).select(1.0, w.eq(1.0).select(z, 0.0)), power);
        }
        Primitive::Sigmoid => {
            let sign = sign_of(a);
            let small = (z * -sign).exp();
            return sign.gt(0.0).select(1.0, small) / (small + 1.0);
        }
        Primitive::Sinh => (a.sinh() * b.cos(), times_sine(a.cosh(), b)),
        Primitive::Cosh => (a.cosh() * b.cos(), times_sine(a.sinh(), b)),
        Primitive::Tanh => {
            // With `tan(b)`, the derivatives would cancel near its poles, where the function itself has none.
            let exponent = a * sign_of(a) * -2.0;
            let (decay, rest, cosine) = (exponent.exp(), -exponent.expm1(), b.cos());
            let divisor = rest * rest + decay * 4.0 * cosine * cosine;
            (sign_of(a) * rest * (decay + 1.0) / divisor, decay * 4.0 * b.sin() * cosine / divisor)
        }
        Primitive::Sin => return turned(z, Sym::sinh),
        Primitive::Cos => return Sym::complex(-b, a).cosh(),
        Primitive::Tan => return turned(z, Sym::tanh),
        // Kahan's formulas, which keep the side of each branch cut that a signed zero chooses.
        Primitive::Asin => {
            let (minus, plus) = (root(1.0 - a, -b), root(a + 1.0, b));
            (a.atan2((minus * plus).real()), (minus.conj() * plus).imag().asinh())
        }
        Primitive::Acos => {
            let (minus, plus) = (root(1.0 - a, -b), root(a + 1.0, b));
            (minus.real().atan2(plus.real()) * 2.0, (plus.conj() * minus).imag().asinh())
        }
        Primitive::Acosh => {
            let (minus, plus) = (root(a - 1.0, b), root(a + 1.0, b));
            ((minus.conj() * plus).real().asinh(), minus.imag().atan2(plus.real()) * 2.0)
        }
        Primitive::Asinh => return turned(z, Sym::asin),
        Primitive::Atanh => return (z.log1p() - (-z).log1p()) * 0.5,
        Primitive::Atan => return turned(z, Sym::atanh),
        _ => panic!("{primitive:?} was traced on Complex"),
    };
    Sym::complex(re, im)
}

/// `-i f(i z)`, which turns a circular function into a hyperbolic one, and back.
fn turned<'g>(z: Sym<'g>, function: fn(Sym<'g>) -> Sym<'g>) -> Sym<'g> {
    let [re, im] = function(Sym::complex(-z.imag(), z.real())).planes();
    Sym::complex(im, -re)
}

/// 1 or -1, and -1 for a negative zero.
fn sign_of(x: Sym) -> Sym {
    (x.lt(0.0) | x.reciprocal().lt(0.0)).select(-1.0, 1.0)
}

/// On the real axis it is zero, even if `size` has overflowed.
fn times_sine<'g>(size: Sym<'g>, angle: Sym<'g>) -> Sym<'g> {
    (angle.eq(0.0) & size.abs().eq(f64::INFINITY)).select(1.0, size) * angle.sin()
}

/// A constant near the larger part, which keeps squares of the parts in range.
fn unit<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    let size = a.abs().max(b.abs());
    (size.gt(0.0) & size.lt(f64::INFINITY)).select(size, 1.0).detach()
}

/// Its slope at zero is zero.
fn magnitude<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    let unit = unit(a, b);
    let squared = (Sym::complex(a, b) / unit).abs_squared();
    let finite = squared.eq(0.0).select(0.0, squared.eq(0.0).select(1.0, squared).sqrt() * unit);
    (a.abs().eq(f64::INFINITY) | b.abs().eq(f64::INFINITY)).select(a.literal(Scalar::Float(f64::INFINITY)), finite)
}

fn logarithm<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    let unit = unit(a, b);
    // The larger part becomes 1, beside which the square of a much smaller one would be lost.
    let is_wide = a.abs().ge(b.abs());
    let (larger, smaller) = (is_wide.select(a, b) / unit, is_wide.select(b, a) / unit);
    Sym::complex(((larger - 1.0) * (larger + 1.0) + smaller * smaller).log1p() * 0.5 + unit.log(), b.atan2(a))
}

fn quotient<'g>(z: Sym<'g>, w: Sym<'g>) -> Sym<'g> {
    // Over zero each part is divided by zero, and over an infinity by that.
    let (is_zero, is_infinite) = (w.eq(0.0), w.any_plane(|part| part.abs().eq(f64::INFINITY)));
    let unit = unit(w.real(), w.imag());
    let direction = (is_zero | is_infinite).select(1.0, w / unit);
    z * direction.conj() / direction.abs_squared() / is_zero.select(0.0, is_infinite.select(f64::INFINITY, unit))
}

fn root<'g>(a: Sym<'g>, b: Sym<'g>) -> Sym<'g> {
    let (is_right, side) = (a.ge(0.0), sign_of(b));
    let larger = (magnitude(a, b) * 0.5 + is_right.select(a, -a) * 0.5).sqrt();
    let smaller = b / larger.eq(0.0).select(1.0, larger) * 0.5;
    Sym::complex(is_right.select(larger, smaller * side), is_right.select(smaller, larger * side))
}
