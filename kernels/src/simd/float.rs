//! The element types of vectors.

use num_traits::{AsPrimitive, ConstOne, ConstZero, NumAssign, float::FloatCore};
use std::fmt::Debug;

use super::{Simd, Vector};

/// The types that kernels compute in: `f32` and `f64`.
pub trait Float:
    FloatCore + NumAssign + ConstZero + ConstOne + AsPrimitive<f64> + bytemuck::Pod + Debug + Default + Send + Sync
{
    /// The register that holds this type. Its bounds cannot be named outside this crate, which seals the trait.
    #[doc(hidden)]
    type Vector<S: Simd>: Vector<Simd = S, Element = Self>;
    /// The vector that loops over long runs of this type are fastest with.
    #[doc(hidden)]
    type Unrolled<S: Simd>: Vector<Simd = S, Element = Self>;

    /// Rounds to this type.
    fn from_f64(value: f64) -> Self;
}

macro_rules! float {
    ($type:ident, $vector:ident, $unrolled:ident) => {
        impl Float for $type {
            type Vector<S: Simd> = S::$vector;
            type Unrolled<S: Simd> = S::$unrolled;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $type
            }
        }
    };
}
float!(f32, F32, UnrolledF32);
float!(f64, F64, F64);
