//! Precisions: a run-time property inside a kind.

use super::Class;
use dimwise_kernels::convert::{Convert, convert};
use std::fmt;

/// How a tensor of any kind stores its elements.
///
/// It compares equal to the [`FloatType`], [`ComplexType`] or [`IntType`] of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// 64-bit floating point.
    F64,
    /// 32-bit floating point.
    F32,
    /// IEEE half precision.
    F16,
    /// bfloat16: the range of f32 with 8 bits of precision.
    BF16,
    /// Complex numbers of two f64.
    C128,
    /// Complex numbers of two f32.
    C64,
    /// 64-bit signed integers.
    I64,
    /// 32-bit signed integers.
    I32,
    /// 32-bit unsigned integers.
    U32,
    /// 8-bit unsigned integers.
    U8,
    /// Booleans, one byte each.
    Bool,
}

macro_rules! precisions_of_a_kind {
    ($(#[$doc:meta])* $name:ident { $default:ident $(, $other:ident)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            #[doc = concat!("See [`DType::", stringify!($default), "`]. This is the default.")]
            #[default]
            $default,
            $(#[doc = concat!("See [`DType::", stringify!($other), "`].")] $other,)*
        }

        impl From<$name> for DType {
            fn from(precision: $name) -> DType {
                match precision {
                    $name::$default => DType::$default,
                    $($name::$other => DType::$other,)*
                }
            }
        }

        impl TryFrom<DType> for $name {
            type Error = super::Error;

            fn try_from(dtype: DType) -> super::Result<$name> {
                match dtype {
                    DType::$default => Ok($name::$default),
                    $(DType::$other => Ok($name::$other),)*
                    _ => {
                        let (wanted, found) = (DType::$default.class(), dtype.class());
                        Err(super::error!(Kind, "expected {wanted} values, but found {found} ({dtype})"))
                    }
                }
            }
        }

        impl PartialEq<DType> for $name {
            fn eq(&self, other: &DType) -> bool {
                DType::from(*self) == *other
            }
        }

        impl PartialEq<$name> for DType {
            fn eq(&self, other: &$name) -> bool {
                other == self
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                DType::from(*self).fmt(f)
            }
        }
    };
}

precisions_of_a_kind! {
    /// The precisions of a `Float` tensor. Each names the constructors that [`Float`](crate::Float) names for f32.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(F64.linspace(0.0, 1.0, Dyn(11), &Cpu).dtype(), F64);
    /// ```
    FloatType { F32, F64, F16, BF16 }
}
precisions_of_a_kind! {
    /// The precisions of a `Complex` tensor, named as in NumPy by the bits of both parts together.
    ComplexType { C64, C128 }
}
precisions_of_a_kind! {
    /// The precisions of an `Int` tensor.
    IntType { I64, I32, U32, U8 }
}
precisions_of_a_kind! {
    /// The one precision of a `Bool` tensor.
    BoolType { Bool }
}

impl DType {
    /// The gap between 1 and the next value of a `Float` precision.
    pub(crate) fn epsilon(self) -> f64 {
        match self {
            DType::F16 => half::f16::EPSILON.into(),
            DType::BF16 => half::bf16::EPSILON.into(),
            DType::F32 | DType::C64 => f32::EPSILON.into(),
            _ => f64::EPSILON,
        }
    }

    /// The bytes that one element takes.
    pub const fn size_in_bytes(self) -> usize {
        match self {
            DType::C128 => 16,
            DType::F64 | DType::C64 | DType::I64 => 8,
            DType::F32 | DType::I32 | DType::U32 => 4,
            DType::F16 | DType::BF16 => 2,
            DType::U8 | DType::Bool => 1,
        }
    }

    /// Whether this is a precision of `Float`.
    pub const fn is_float(self) -> bool {
        matches!(self.class(), Class::Float)
    }

    /// Whether this is a precision of `Complex`.
    pub const fn is_complex(self) -> bool {
        matches!(self, DType::C64 | DType::C128)
    }

    /// The precision of each part of a complex number. Any other precision is its own.
    pub const fn real(self) -> DType {
        match self {
            DType::C128 => DType::F64,
            DType::C64 => DType::F32,
            other => other,
        }
    }

    /// c128 for f64 and for itself, and otherwise c64.
    pub const fn complex(self) -> DType {
        if matches!(self.real(), DType::F64) { DType::C128 } else { DType::C64 }
    }

    /// Whether this is a precision of `Int`.
    pub const fn is_int(self) -> bool {
        matches!(self.class(), Class::Int)
    }

    pub(crate) const fn class(self) -> Class {
        match self {
            DType::F64 | DType::F32 | DType::F16 | DType::BF16 => Class::Float,
            DType::I64 | DType::I32 | DType::U32 | DType::U8 => Class::Int,
            DType::Bool => Class::Bool,
            DType::C128 | DType::C64 => Class::Complex,
        }
    }

    /// The narrowest type that holds both, or `None` across kinds. But `Complex` holds `Float`.
    pub(crate) fn promote(self, other: DType) -> Option<DType> {
        if self.class() != other.class() {
            let are_numbers = self.real().is_float() && other.real().is_float();
            return are_numbers.then(|| if self.real() == DType::F64 { self } else { other }.complex());
        }
        let size = self.size_in_bytes();
        Some(match size.cmp(&other.size_in_bytes()) {
            std::cmp::Ordering::Greater => self,
            std::cmp::Ordering::Less => other,
            std::cmp::Ordering::Equal if self == other => self,
            std::cmp::Ordering::Equal if self.is_float() => DType::F32,
            std::cmp::Ordering::Equal => DType::I64,
        })
    }

    /// The least and the greatest value of an `Int` precision.
    pub(crate) const fn integer_range(self) -> (i64, i64) {
        match self {
            DType::I32 => (i32::MIN as i64, i32::MAX as i64),
            DType::U32 => (0, u32::MAX as i64),
            DType::U8 => (0, u8::MAX as i64),
            _ => (i64::MIN, i64::MAX),
        }
    }

    /// The nearest value of a `Float` precision.
    pub(crate) fn round(self, value: f64) -> f64 {
        match self {
            DType::F32 => f64::from(value as f32),
            DType::F16 => rounded::<half::f16>(value),
            DType::BF16 => rounded::<half::bf16>(value),
            _ => value,
        }
    }

    /// The type that arithmetic on these values runs in.
    pub(crate) const fn accumulator(self) -> DType {
        match self {
            DType::F64 => DType::F64,
            DType::F32 | DType::F16 | DType::BF16 => DType::F32,
            DType::I64 | DType::I32 | DType::U32 | DType::U8 => DType::I64,
            DType::Bool | DType::C128 | DType::C64 => self,
        }
    }
}

/// The `half` crate's own conversion from f64 drops low bits, and so misses a value beside a tie.
fn rounded<Half: Copy + Default + Into<f64>>(value: f64) -> f64
where
    f64: Convert<Half>,
{
    let mut nearest = [Half::default()];
    convert(&[value], &mut nearest);
    nearest[0].into()
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            DType::F64 => "f64",
            DType::F32 => "f32",
            DType::F16 => "f16",
            DType::BF16 => "bf16",
            DType::C128 => "c128",
            DType::C64 => "c64",
            DType::I64 => "i64",
            DType::I32 => "i32",
            DType::U32 => "u32",
            DType::U8 => "u8",
            DType::Bool => "bool",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::DType::*;

    #[test]
    fn promotion_gives_the_narrowest_type_that_holds_both() {
        let table =
            [(F16, BF16, F32), (F16, F32, F32), (BF16, F64, F64), (U32, I32, I64), (U8, I32, I32), (U8, U32, U32)];
        for (left, right, expected) in table {
            assert_eq!((left.promote(right), right.promote(left)), (Some(expected), Some(expected)));
        }
        assert_eq!([F16.promote(C64), C64.promote(F64), C128.promote(F32)], [C64, C128, C128].map(Some));
        assert_eq!([F32.promote(I32), C64.promote(I32)], [None, None]);
    }
}
