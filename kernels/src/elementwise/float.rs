//! Arithmetic and mathematical functions on floats.

use super::loops::{blockwise, scalarwise, vectorwise};
use super::{Binary, Compute, Ternary, Unary};
use crate::math;
use crate::simd::{Float, Vector};

/// A function of one float. [`math`] gives the accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatUnary {
    /// `-x`.
    Neg,
    /// `|x|`.
    Abs,
    /// -1, 0 or 1, and NaN for NaN.
    Sign,
    /// `√x`.
    Sqrt,
    /// `1 / √x`.
    Rsqrt,
    /// `1 / x`.
    Reciprocal,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds to the nearest integer, and a half to the even one.
    Round,
    /// Rounds towards zero.
    Trunc,
    /// `eˣ`.
    Exp,
    /// `2ˣ`.
    Exp2,
    /// `eˣ - 1`.
    Expm1,
    /// The natural logarithm.
    Log,
    /// The logarithm to base 2.
    Log2,
    /// The logarithm to base 10.
    Log10,
    /// `ln(1 + x)`.
    Log1p,
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The tangent.
    Tan,
    /// The inverse sine.
    Asin,
    /// The inverse cosine.
    Acos,
    /// The inverse tangent.
    Atan,
    /// The hyperbolic sine.
    Sinh,
    /// The hyperbolic cosine.
    Cosh,
    /// The hyperbolic tangent.
    Tanh,
    /// The inverse hyperbolic sine.
    Asinh,
    /// The inverse hyperbolic cosine.
    Acosh,
    /// The inverse hyperbolic tangent.
    Atanh,
    /// The error function.
    Erf,
    /// The standard normal distribution function, relatively accurate in the lower tail too.
    NormalCdf,
    /// `1 / (1 + e⁻ˣ)`.
    Sigmoid,
}

/// A function of two floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatBinary {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`.
    Div,
    /// The greater, or NaN if either is.
    Max,
    /// The lesser, or NaN if either is.
    Min,
    /// `a` to the power `b`.
    Pow,
    /// The angle of the point `(b, a)`.
    Atan2,
    /// The remainder of `a / b`, with the sign of `a`.
    Fmod,
}

/// A sum or a difference of a product and a third float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WithProduct {
    /// `a * b + c`.
    Plus,
    /// `a * b - c`.
    Minus,
    /// `c - a * b`.
    TakenFrom,
}

/// The floats that routines compute in: `f32` and `f64`.
pub trait FloatCompute: Compute + Float {
    /// The routine for `op`.
    fn unary(op: FloatUnary) -> Unary<Self>;
    /// The routine for `op`.
    fn binary(op: FloatBinary) -> Binary<Self>;
    /// The routine for `op`. It rounds the product, so it gives just what two routines would.
    fn with_product(op: WithProduct) -> Ternary<Self>;
}

/// The routine for a function of [`math`].
macro_rules! function {
    (f32, $function:ident) => {
        vectorwise!(Unary<f32>, |x| x.apply::<math::$function>())
    };
    (f64, $function:ident) => {
        scalarwise!(Unary<f64>, |x| <math::$function as crate::simd::Function>::double(x))
    };
}

macro_rules! float_compute {
    ($type:ident) => {
        impl FloatCompute for $type {
            fn unary(op: FloatUnary) -> Unary<Self> {
                match op {
                    FloatUnary::Neg => vectorwise!(Unary<$type>, |x| -x),
                    FloatUnary::Abs => vectorwise!(Unary<$type>, |x| x.abs()),
                    FloatUnary::Sign => vectorwise!(Unary<$type>, |x| sign(x)),
                    FloatUnary::Sqrt => vectorwise!(Unary<$type>, |x| x.sqrt()),
                    FloatUnary::Rsqrt => vectorwise!(Unary<$type>, |x| reciprocal(x.sqrt())),
                    FloatUnary::Reciprocal => vectorwise!(Unary<$type>, |x| reciprocal(x)),
                    FloatUnary::Floor => blockwise!(Unary<$type>, |x| x.floor()),
                    FloatUnary::Ceil => blockwise!(Unary<$type>, |x| x.ceil()),
                    FloatUnary::Round => blockwise!(Unary<$type>, |x| x.round_ties_even()),
                    FloatUnary::Trunc => blockwise!(Unary<$type>, |x| x.trunc()),
                    FloatUnary::Exp => function!($type, Exp),
                    FloatUnary::Exp2 => function!($type, Exp2),
                    FloatUnary::Expm1 => function!($type, Expm1),
                    FloatUnary::Log => function!($type, Log),
                    FloatUnary::Log2 => function!($type, Log2),
                    FloatUnary::Log10 => function!($type, Log10),
                    FloatUnary::Log1p => function!($type, Log1p),
                    FloatUnary::Sin => function!($type, Sin),
                    FloatUnary::Cos => function!($type, Cos),
                    FloatUnary::Tanh => function!($type, Tanh),
                    FloatUnary::Erf => function!($type, Erf),
                    FloatUnary::NormalCdf => function!($type, NormalCdf),
                    FloatUnary::Sigmoid => function!($type, Sigmoid),
                    FloatUnary::Tan => scalarwise!(Unary<$type>, |x| x.tan()),
                    FloatUnary::Asin => scalarwise!(Unary<$type>, |x| x.asin()),
                    FloatUnary::Acos => scalarwise!(Unary<$type>, |x| x.acos()),
                    FloatUnary::Atan => scalarwise!(Unary<$type>, |x| x.atan()),
                    FloatUnary::Sinh => scalarwise!(Unary<$type>, |x| x.sinh()),
                    FloatUnary::Cosh => scalarwise!(Unary<$type>, |x| x.cosh()),
                    // The standard library's own formulas for these three overflow or cancel at their domains' ends.
                    FloatUnary::Asinh => scalarwise!(Unary<$type>, |x| libm::Libm::<$type>::asinh(x)),
                    FloatUnary::Acosh => {
                        scalarwise!(Unary<$type>, |x| if x < 1.0 { $type::NAN } else { libm::Libm::<$type>::acosh(x) })
                    }
                    FloatUnary::Atanh => scalarwise!(Unary<$type>, |x| libm::Libm::<$type>::atanh(x)),
                }
            }

            fn binary(op: FloatBinary) -> Binary<Self> {
                match op {
                    FloatBinary::Add => vectorwise!(Binary<$type>, |a, b| a + b),
                    FloatBinary::Sub => vectorwise!(Binary<$type>, |a, b| a - b),
                    FloatBinary::Mul => vectorwise!(Binary<$type>, |a, b| a * b),
                    FloatBinary::Div => vectorwise!(Binary<$type>, |a, b| a / b),
                    FloatBinary::Max => vectorwise!(Binary<$type>, |a, b| unless_nan(a, a.max(b))),
                    FloatBinary::Min => vectorwise!(Binary<$type>, |a, b| unless_nan(a, a.min(b))),
                    FloatBinary::Pow => scalarwise!(Binary<$type>, |a, b| a.powf(b)),
                    FloatBinary::Atan2 => scalarwise!(Binary<$type>, |a, b| a.atan2(b)),
                    FloatBinary::Fmod => scalarwise!(Binary<$type>, |a, b| a % b),
                }
            }

            fn with_product(op: WithProduct) -> Ternary<Self> {
                match op {
                    WithProduct::Plus => vectorwise!(Ternary<$type>, |a, b, c| a * b + c),
                    WithProduct::Minus => vectorwise!(Ternary<$type>, |a, b, c| a * b - c),
                    WithProduct::TakenFrom => vectorwise!(Ternary<$type>, |a, b, c| c - a * b),
                }
            }
        }
    };
}
float_compute!(f32);
float_compute!(f64);

/// `result`, or `x` where that is NaN.
#[inline(always)]
fn unless_nan<V: Vector>(x: V, result: V) -> V {
    V::select(x.equal(x), result, x)
}

#[inline(always)]
fn reciprocal<V: Vector>(x: V) -> V {
    V::splat(x.simd(), V::Element::ONE) / x
}

#[inline(always)]
fn sign<V: Vector>(x: V) -> V {
    let magnitude = x.abs();
    let signed_one = V::splat(x.simd(), V::Element::ONE) | x.sign_bit();
    V::select(V::zero(x.simd()).less(magnitude), signed_one, magnitude)
}
