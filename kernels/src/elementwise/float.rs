//! Arithmetic and mathematical functions on floats.

use super::loops::{blockwise, scalarwise, vectorwise};
use super::{Binary, Compute, Ternary, Unary};
use crate::simd::{Float, Vector};
use crate::{math, special};
use num_traits::ConstOne;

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
    /// `⌊log₂|x|⌋`, exactly. It is 0 for zero and for what is not finite.
    Exponent,
    /// `1 - erf(x)`.
    Erfc,
    /// `exp(x²) erfc(x)`.
    Erfcx,
    /// The inverse of the error function.
    Erfinv,
    /// The inverse of the standard normal distribution function.
    NormalQuantile,
    /// `ln |Γ(x)|`.
    Lgamma,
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
    /// The magnitude of `a`, with the sign of `b`.
    Copysign,
    /// `√(a² + b²)`, without overflow on the way.
    Hypot,
    /// `a` times 2 to the whole power `b`, rounded once.
    Ldexp,
    /// The derivative of the digamma function at `a`, of the whole order `b`.
    Polygamma,
    /// Hurwitz's `ζ(a, b)`.
    Zeta,
    /// The density at `b` of the gamma distribution of shape `a`.
    GammaDensity,
    /// The integral of that density up to `b`.
    LowerGamma,
    /// The integral of that density from `b` on.
    UpperGamma,
    /// The Bessel function of the first kind at `a`, of the small whole order `b`.
    BesselJ,
    /// As `BesselJ`, of the second kind.
    BesselY,
    /// As `BesselJ`, the modified function times `exp(-|a|)`.
    ScaledBesselI,
}

/// A family of orthogonal polynomials at `a`, of the whole degree `b`. A negative degree gives 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Polynomial {
    /// Of the kind `c`, from 1 to 4.
    Chebyshev,
    /// With the parameter `c`.
    Gegenbauer,
    /// The probabilists' if `c` is 1, and the physicists' if it is 2.
    Hermite,
    /// With the parameter `c`.
    Laguerre,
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
    /// The routine for `family`.
    fn polynomial(family: Polynomial) -> Ternary<Self>;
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

/// A routine from an expression over `f64`, whose result is rounded once.
macro_rules! in_f64 {
    ($routine:ident<$type:ty>, |$($operand:ident),+| $body:expr) => {
        scalarwise!($routine<$type>, |$($operand),+| {
            $(let $operand = f64::from($operand);)+
            <$type as Float>::from_f64($body)
        })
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
                    FloatUnary::Exponent => in_f64!(Unary<$type>, |x| exponent(x)),
                    FloatUnary::Erfc => in_f64!(Unary<$type>, |x| libm::erfc(x)),
                    FloatUnary::Erfcx => in_f64!(Unary<$type>, |x| special::erfcx(x)),
                    FloatUnary::Erfinv => in_f64!(Unary<$type>, |x| special::erfinv(x)),
                    FloatUnary::NormalQuantile => in_f64!(Unary<$type>, |x| special::normal_quantile(x)),
                    FloatUnary::Lgamma => in_f64!(Unary<$type>, |x| libm::lgamma(x)),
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
                    FloatBinary::Copysign => scalarwise!(Binary<$type>, |a, b| a.copysign(b)),
                    FloatBinary::Hypot => scalarwise!(Binary<$type>, |a, b| a.hypot(b)),
                    FloatBinary::Ldexp => in_f64!(Binary<$type>, |a, b| libm::ldexp(a, b as i32)),
                    FloatBinary::Polygamma => in_f64!(Binary<$type>, |a, b| special::polygamma(a, b)),
                    FloatBinary::Zeta => in_f64!(Binary<$type>, |a, b| special::zeta(a, b)),
                    FloatBinary::GammaDensity => in_f64!(Binary<$type>, |a, b| special::gamma_density(a, b)),
                    FloatBinary::LowerGamma => in_f64!(Binary<$type>, |a, b| special::incomplete_gamma(a, b, false)),
                    FloatBinary::UpperGamma => in_f64!(Binary<$type>, |a, b| special::incomplete_gamma(a, b, true)),
                    FloatBinary::BesselJ => in_f64!(Binary<$type>, |a, b| libm::jn(b as i32, a)),
                    FloatBinary::BesselY => in_f64!(Binary<$type>, |a, b| libm::yn(b as i32, a)),
                    FloatBinary::ScaledBesselI => in_f64!(Binary<$type>, |a, b| special::scaled_bessel_i(a, b)),
                }
            }

            fn polynomial(family: Polynomial) -> Ternary<Self> {
                match family {
                    Polynomial::Chebyshev => in_f64!(Ternary<$type>, |a, b, c| special::chebyshev(a, b, c)),
                    Polynomial::Gegenbauer => in_f64!(Ternary<$type>, |a, b, c| special::gegenbauer(a, b, c)),
                    Polynomial::Hermite => in_f64!(Ternary<$type>, |a, b, c| special::hermite(a, b, c)),
                    Polynomial::Laguerre => in_f64!(Ternary<$type>, |a, b, c| special::laguerre(a, b, c)),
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

fn exponent(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() { 0.0 } else { libm::ilogb(x).into() }
}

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
