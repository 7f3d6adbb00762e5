//! The element types of vectors.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub};

use super::{Simd, Vector};

/// The types that kernels compute in: `f32` and `f64`.
pub trait Float:
    bytemuck::Pod
    + Debug
    + Default
    + PartialOrd
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + MulAssign
{
    /// The register that holds this type. Its bounds cannot be named outside this crate, which seals the trait.
    #[doc(hidden)]
    type Vector<S: Simd>: Vector<Simd = S, Element = Self>;
    /// The vector that loops over long runs of this type are fastest with.
    #[doc(hidden)]
    type Unrolled<S: Simd>: Vector<Simd = S, Element = Self>;
    /// `0.0`.
    const ZERO: Self;
    /// `1.0`.
    const ONE: Self;
    /// Positive infinity.
    const INFINITY: Self;

    /// Rounds to this type.
    fn from_f64(value: f64) -> Self;
    /// Widens exactly.
    fn to_f64(self) -> f64;
}

macro_rules! float {
    ($type:ident, $vector:ident, $unrolled:ident) => {
        impl Float for $type {
            type Vector<S: Simd> = S::$vector;
            type Unrolled<S: Simd> = S::$unrolled;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $type::INFINITY;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $type
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    };
}
float!(f32, F32, UnrolledF32);
float!(f64, F64, F64);
