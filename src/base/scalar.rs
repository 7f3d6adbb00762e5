//! Single values on the host.

use super::{Class, Float, Int, Kind, sealed::Sealed};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use std::fmt;

/// One value of any kind. Every Rust number, and `bool`, converts into it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
// A tag of a whole word leaves no padding to copy piecemeal, which would slow a tiny op.
#[repr(u64)]
pub enum Scalar {
    /// A real number.
    Float(f64),
    /// An integer.
    Int(i64),
    /// An integer above `i64::MAX`. `Int` arithmetic wraps it, and an op that would store or compare it refuses it.
    Unsigned(u64),
    /// A truth value.
    Bool(bool),
    /// A complex number.
    Complex(Complex64),
}

impl Scalar {
    pub(crate) fn class(self) -> Class {
        match self {
            Scalar::Float(_) => Class::Float,
            Scalar::Int(_) | Scalar::Unsigned(_) => Class::Int,
            Scalar::Bool(_) => Class::Bool,
            Scalar::Complex(_) => Class::Complex,
        }
    }

    pub(crate) fn to_complex(self) -> Complex64 {
        if let Scalar::Complex(value) = self { value } else { self.to_f64().into() }
    }

    /// The real part.
    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Scalar::Float(value) => value,
            Scalar::Int(value) => value as f64,
            Scalar::Unsigned(value) => value as f64,
            Scalar::Bool(value) => f64::from(u8::from(value)),
            Scalar::Complex(value) => value.re,
        }
    }

    /// Truncates and saturates, as `as` does.
    pub(crate) fn to_i64(self) -> i64 {
        match self {
            Scalar::Float(value) => value as i64,
            Scalar::Int(value) => value,
            Scalar::Unsigned(value) => value.cast_signed(),
            Scalar::Bool(value) => i64::from(value),
            Scalar::Complex(value) => value.re as i64,
        }
    }

    /// This value in another kind.
    pub(crate) fn cast(self, class: Class) -> Scalar {
        match class {
            Class::Float => Scalar::Float(self.to_f64()),
            Class::Int => Scalar::Int(self.to_i64()),
            Class::Bool => Scalar::Bool(self.to_complex() != Complex64::ZERO),
            Class::Complex => Scalar::Complex(self.to_complex()),
        }
    }

    /// This value as an operand of a tensor of `class`. An integer serves as a real number, and either as a complex one.
    pub(crate) fn coerce(self, class: Class) -> Option<Scalar> {
        let widens =
            matches!((self.class(), class), (Class::Int, Class::Float) | (Class::Int | Class::Float, Class::Complex));
        (self.class() == class || widens).then(|| self.cast(class))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Float(value) => write!(f, "{value:?}"),
            Scalar::Int(value) => value.fmt(f),
            Scalar::Unsigned(value) => value.fmt(f),
            Scalar::Bool(value) => value.fmt(f),
            Scalar::Complex(value) => value.fmt(f),
        }
    }
}

/// A Rust number that can be an operand of a tensor.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number")]
pub trait Number: Sealed + Copy + Into<Scalar> {
    /// `Float` for the floating-point types, and `Int` for the integers.
    type Kind: Kind;
}

macro_rules! numbers {
    ($kind:ident, |$value:ident| $widened:expr, $($number:ty),*) => {$(
        impl Sealed for $number {}

        impl Number for $number {
            type Kind = $kind;
        }

        impl From<$number> for Scalar {
            #[inline]
            fn from($value: $number) -> Scalar {
                $widened
            }
        }
    )*};
}

numbers!(Float, |value| Scalar::Float(value), f64);
numbers!(Float, |value| Scalar::Float(value.into()), f32, f16, bf16);
numbers!(Int, |value| Scalar::Int(value), i64);
numbers!(Int, |value| Scalar::Int(value.into()), i32, i16, i8, u32, u16, u8);
numbers!(Int, |value| Scalar::Int(value as i64), isize);
numbers!(Int, |value| i64::try_from(value).map_or(Scalar::Unsigned(value as u64), Scalar::Int), u64, usize);

impl Sealed for bool {}

impl From<bool> for Scalar {
    #[inline]
    fn from(value: bool) -> Scalar {
        Scalar::Bool(value)
    }
}

impl Sealed for Complex32 {}
impl Sealed for Complex64 {}

impl From<Complex64> for Scalar {
    fn from(value: Complex64) -> Scalar {
        Scalar::Complex(value)
    }
}

impl From<Complex32> for Scalar {
    fn from(value: Complex32) -> Scalar {
        Scalar::Complex(Complex64::new(value.re.into(), value.im.into()))
    }
}
