//! Arithmetic and logic on `i64` and masks.

use super::loops::{blockwise, scalarwise};
use super::{Binary, Unary};

/// A function of one `i64`. Overflow wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntUnary {
    /// `-x`.
    Neg,
    /// `|x|`.
    Abs,
    /// -1, 0 or 1.
    Sign,
    /// Flips every bit.
    Not,
}

impl IntUnary {
    /// The routine for this function.
    pub fn routine(self) -> Unary<i64> {
        match self {
            Self::Neg => blockwise!(Unary<i64>, |x| x.wrapping_neg()),
            Self::Abs => blockwise!(Unary<i64>, |x| x.wrapping_abs()),
            Self::Sign => blockwise!(Unary<i64>, |x| x.signum()),
            Self::Not => blockwise!(Unary<i64>, |x| !x),
        }
    }
}

/// A function of two `i64`. Overflow wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntBinary {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b` rounded towards zero, or 0 if `b` is.
    Div,
    /// The remainder of `a / b` with the sign of `a`, or 0 if `b` is.
    Rem,
    /// The greater.
    Max,
    /// The lesser.
    Min,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// `a << b`, or 0 unless `b` is in `0..64`.
    ShiftLeft,
    /// `a >> b`, which leaves only the sign unless `b` is in `0..64`.
    ShiftRight,
    /// The greatest common divisor of the magnitudes.
    Gcd,
}

impl IntBinary {
    /// The routine for this function.
    pub fn routine(self) -> Binary<i64> {
        match self {
            Self::Add => blockwise!(Binary<i64>, |a, b| a.wrapping_add(b)),
            Self::Sub => blockwise!(Binary<i64>, |a, b| a.wrapping_sub(b)),
            Self::Mul => blockwise!(Binary<i64>, |a, b| a.wrapping_mul(b)),
            Self::Div => scalarwise!(Binary<i64>, |a, b| if b == 0 { 0 } else { a.wrapping_div(b) }),
            Self::Rem => scalarwise!(Binary<i64>, |a, b| if b == 0 { 0 } else { a.wrapping_rem(b) }),
            Self::Max => blockwise!(Binary<i64>, |a, b| a.max(b)),
            Self::Min => blockwise!(Binary<i64>, |a, b| a.min(b)),
            Self::And => blockwise!(Binary<i64>, |a, b| a & b),
            Self::Or => blockwise!(Binary<i64>, |a, b| a | b),
            Self::Xor => blockwise!(Binary<i64>, |a, b| a ^ b),
            Self::ShiftLeft => scalarwise!(Binary<i64>, |a, b| if b.cast_unsigned() < 64 { a << b } else { 0 }),
            Self::ShiftRight => scalarwise!(Binary<i64>, |a, b| a >> b.cast_unsigned().min(63)),
            Self::Gcd => scalarwise!(Binary<i64>, |a, b| gcd(a.unsigned_abs(), b.unsigned_abs()).cast_signed()),
        }
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// A function of two masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MaskBinary {
    /// Both.
    And,
    /// Either or both.
    Or,
    /// Exactly one.
    Xor,
}

impl MaskBinary {
    /// The routine for this function.
    pub fn routine(self) -> Binary<u8> {
        match self {
            Self::And => blockwise!(Binary<u8>, |a, b| a & b),
            Self::Or => blockwise!(Binary<u8>, |a, b| a | b),
            Self::Xor => blockwise!(Binary<u8>, |a, b| a ^ b),
        }
    }
}

/// The routine that negates a mask.
pub fn mask_not() -> Unary<u8> {
    blockwise!(Unary<u8>, |x| u8::from(x == 0))
}
