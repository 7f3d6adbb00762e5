//! The scalar arithmetic that reductions, scans and scatters share, in forms that the compiler can vectorise.

use num_traits::{ConstOne, ConstZero};

/// `f32`, `f64`, a wrapping `i64`, or a mask: a `u8` of 0 or 1, whose sum is "or" and whose product is "and".
pub(crate) trait Arithmetic: ConstZero + ConstOne + bytemuck::Pod + PartialOrd {
    /// The type that running totals are kept in.
    type Wide: Arithmetic<Wide = Self::Wide>;
    const LOWEST: Self;
    const HIGHEST: Self;
    /// Whether nothing rounds, so that values may be combined in any order.
    const IS_EXACT: bool;

    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn widen(self) -> Self::Wide;
    fn narrow(wide: Self::Wide) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// NaN if either is.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if (self > other) | self.is_nan() { self } else { other }
    }

    /// NaN if either is.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if (self < other) | self.is_nan() { self } else { other }
    }
}

macro_rules! arithmetic {
    ($type:ident in $wide:ident, $lowest:expr, $highest:expr, |$a:ident, $b:ident| $sum:expr, $product:expr) => {
        impl Arithmetic for $type {
            type Wide = $wide;
            const LOWEST: Self = $lowest;
            const HIGHEST: Self = $highest;
            const IS_EXACT: bool = 0.5 as $type == Self::ZERO;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                let ($a, $b) = (self, other);
                $sum
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                let ($a, $b) = (self, other);
                $product
            }
            #[inline(always)]
            fn widen(self) -> $wide {
                self.into()
            }
            #[inline(always)]
            fn narrow(wide: $wide) -> Self {
                wide as $type
            }
        }
    };
}

arithmetic!(f32 in f64, f32::NEG_INFINITY, f32::INFINITY, |a, b| a + b, a * b);
arithmetic!(f64 in f64, f64::NEG_INFINITY, f64::INFINITY, |a, b| a + b, a * b);
arithmetic!(i64 in i64, i64::MIN, i64::MAX, |a, b| a.wrapping_add(b), a.wrapping_mul(b));
arithmetic!(u8 in i64, 0, 1, |a, b| a | b, a & b);
