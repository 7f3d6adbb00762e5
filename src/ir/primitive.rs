//! The table of scalar primitives. One row says all that there is to know about one of them.

use super::{
    Sym,
    slopes::{
        chebyshev_slope, erfcx_slope, gamma_density_slope, monomial, over_root_of_square_plus, over_squared_radius,
        unknown, winnings,
    },
};
use crate::base::{Class, DType};
use dimwise_kernels::elementwise::{Comparison, FloatBinary, FloatUnary, IntBinary, IntUnary, MaskBinary, Polynomial};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LN_10, SQRT_2};

/// What a derivative rule sees: the arguments `a` to `c`, the result `y`, and the gradient `g` of the result.
#[derive(Clone, Copy)]
pub(crate) struct At<'g> {
    pub a: Sym<'g>,
    pub b: Sym<'g>,
    pub c: Sym<'g>,
    pub y: Sym<'g>,
    pub g: Sym<'g>,
}

/// Gives `g` times the slope along one argument. So with that argument's tangent for `g`, it serves forward mode too.
pub(crate) type Rule = for<'g> fn(At<'g>) -> Sym<'g>;

/// The kinds that a primitive takes. All its arguments are of one kind.
#[derive(Clone, Copy)]
enum Takes {
    Floats,
    Ints,
    Numbers,
    Bits,
    Anything,
}

/// The SIMD routine that computes a primitive on the CPU, for the kinds that its name says.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CpuRoutine {
    FloatUnary(FloatUnary),
    FloatBinary(FloatBinary),
    /// For `Float`.
    Polynomial(Polynomial),
    IntUnary(IntUnary),
    IntBinary(IntBinary),
    MaskNot,
    MaskBinary(MaskBinary),
    /// For every kind.
    Comparison(Comparison),
}

/// A row is a name, the kinds that it takes, its [`CpuRoutine`]s, its CUDA C++, and a derivative rule for each argument.
macro_rules! primitives {
    ($(
        $(#[$doc:meta])* $name:ident($takes:ident) {$($cpu:ident $(::$op:ident)?),+} $cuda:literal [$($rule:expr),*];
    )*) => {
        /// An operation on scalars that every device implements. `Int` values are computed as i64, and wrap.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Primitive {
            $($(#[$doc])* $name,)*
            /// `a` where the `Bool` `c` holds, and `b` elsewhere.
            Select,
            /// `a` in the kind of this type, rounded, wrapped or saturated as storing it in this type would.
            Cast(DType),
        }

        impl Primitive {
            fn takes(self) -> Takes {
                match self {
                    $(Primitive::$name => Takes::$takes,)*
                    Primitive::Select | Primitive::Cast(_) => Takes::Anything,
                }
            }

            /// A routine for each kind that is taken. `Select` and `Cast` are not in the table, and have none.
            pub fn cpu_routines(self) -> &'static [CpuRoutine] {
                match self {
                    $(Primitive::$name => &[$(CpuRoutine::$cpu $(($cpu::$op))?),+],)*
                    Primitive::Select | Primitive::Cast(_) => &[],
                }
            }

            /// Its value in terms of the arguments `a` to `c`. A `Cast` is followed by a conversion to its type.
            #[cfg(feature = "cuda")]
            pub fn cuda_expression(self) -> &'static str {
                match self {
                    $(Primitive::$name => $cuda,)*
                    Primitive::Select => "c ? a : b",
                    Primitive::Cast(_) => "a",
                }
            }

            /// One rule for each argument in turn. An argument past the end has a zero derivative.
            pub(super) fn rules(self) -> &'static [Rule] {
                match self {
                    $(Primitive::$name => &[$($rule),*],)*
                    Primitive::Select => &[|at| at.c.select(at.g, 0.0), |at| at.c.select(0.0, at.g)],
                    Primitive::Cast(_) => &[|at| at.g],
                }
            }
        }
    };
}

primitives! {
    Neg(Numbers) {FloatUnary::Neg, IntUnary::Neg} "negated(a)" [|at| -at.g];
    Abs(Numbers) {FloatUnary::Abs, IntUnary::Abs} "magnitude(a)" [|at| at.g * at.a.sign()];
    /// -1, 0 or 1, and NaN for NaN.
    Sign(Numbers) {FloatUnary::Sign, IntUnary::Sign} "sign(a)" [];
    Floor(Floats) {FloatUnary::Floor} "floor(a)" [];
    Ceil(Floats) {FloatUnary::Ceil} "ceil(a)" [];
    /// Halves go to the even neighbour.
    Round(Floats) {FloatUnary::Round} "rint(a)" [];
    Trunc(Floats) {FloatUnary::Trunc} "trunc(a)" [];
    Sqrt(Floats) {FloatUnary::Sqrt} "sqrt(a)" [|at| at.g / (at.y * 2.0)];
    Rsqrt(Floats) {FloatUnary::Rsqrt} "rsqrt(a)" [|at| at.g * -0.5 * at.y * at.y * at.y];
    Reciprocal(Floats) {FloatUnary::Reciprocal} "1 / a" [|at| -at.g * at.y * at.y];
    Exp(Floats) {FloatUnary::Exp} "exp(a)" [|at| at.g * at.y];
    Exp2(Floats) {FloatUnary::Exp2} "exp2(a)" [|at| at.g * at.y * LN_2];
    Expm1(Floats) {FloatUnary::Expm1} "expm1(a)" [|at| at.g * at.a.exp()];
    Log(Floats) {FloatUnary::Log} "log(a)" [|at| at.g / at.a];
    Log2(Floats) {FloatUnary::Log2} "log2(a)" [|at| at.g / (at.a * LN_2)];
    Log10(Floats) {FloatUnary::Log10} "log10(a)" [|at| at.g / (at.a * LN_10)];
    Log1p(Floats) {FloatUnary::Log1p} "log1p(a)" [|at| at.g / (at.a + 1.0)];
    Sin(Floats) {FloatUnary::Sin} "sin(a)" [|at| at.g * at.a.cos()];
    Cos(Floats) {FloatUnary::Cos} "cos(a)" [|at| -at.g * at.a.sin()];
    Tan(Floats) {FloatUnary::Tan} "tan(a)" [|at| at.g * (at.y * at.y + 1.0)];
    Asin(Floats) {FloatUnary::Asin} "asin(a)" [|at| at.g * (1.0 - at.a * at.a).rsqrt()];
    Acos(Floats) {FloatUnary::Acos} "acos(a)" [|at| -at.g * (1.0 - at.a * at.a).rsqrt()];
    Atan(Floats) {FloatUnary::Atan} "atan(a)" [|at| at.g / (at.a * at.a + 1.0)];
    Sinh(Floats) {FloatUnary::Sinh} "sinh(a)" [|at| at.g * at.a.cosh()];
    Cosh(Floats) {FloatUnary::Cosh} "cosh(a)" [|at| at.g * at.a.sinh()];
    Tanh(Floats) {FloatUnary::Tanh} "tanh(a)" [|at| at.g * (1.0 - at.y * at.y)];
    Asinh(Floats) {FloatUnary::Asinh} "asinh(a)" [|at| at.g * over_root_of_square_plus(at.a, 1.0)];
    Acosh(Floats) {FloatUnary::Acosh} "acosh(a)" [|at| at.g * over_root_of_square_plus(at.a, -1.0)];
    Atanh(Floats) {FloatUnary::Atanh} "atanh(a)" [|at| at.g / (1.0 - at.a * at.a)];
    Erf(Floats) {FloatUnary::Erf} "erf(a)" [|at| at.g * (-at.a * at.a).exp() * FRAC_2_SQRT_PI];
    /// The standard normal distribution function, accurate far into its lower tail.
    NormalCdf(Floats) {FloatUnary::NormalCdf} "normal_cdf(a)" [
        |at| at.g * (at.a * at.a * -0.5).exp() * (0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2)
    ];
    Sigmoid(Floats) {FloatUnary::Sigmoid} "1 / (1 + exp(-a))" [|at| at.g * at.y * (1.0 - at.y)];

    Add(Numbers) {FloatBinary::Add, IntBinary::Add} "plus(a, b)" [|at| at.g, |at| at.g];
    Sub(Numbers) {FloatBinary::Sub, IntBinary::Sub} "minus(a, b)" [|at| at.g, |at| -at.g];
    Mul(Numbers) {FloatBinary::Mul, IntBinary::Mul} "times(a, b)" [|at| at.g * at.b, |at| at.g * at.a];
    /// On `Int` it truncates, and a zero divisor gives 0.
    Div(Numbers) {FloatBinary::Div, IntBinary::Div} "quotient(a, b)" [|at| at.g / at.b, |at| -at.g * (at.a / at.b / at.b)];
    /// The remainder with the sign of `a`. On `Int`, a zero divisor gives 0.
    Fmod(Numbers) {FloatBinary::Fmod, IntBinary::Rem} "left_over(a, b)" [|at| at.g, |at| -at.g * (at.a / at.b).trunc()];
    /// NaN if either is.
    Max(Numbers) {FloatBinary::Max, IntBinary::Max} "larger(a, b)" [
        |at| winnings(at.g, at.b, at.a), |at| winnings(at.g, at.a, at.b)
    ];
    /// NaN if either is.
    Min(Numbers) {FloatBinary::Min, IntBinary::Min} "smaller(a, b)" [
        |at| winnings(at.g, at.a, at.b), |at| winnings(at.g, at.b, at.a)
    ];
    Pow(Floats) {FloatBinary::Pow} "pow(a, b)" [
        |at| at.g * monomial(at.b, at.a, at.b - 1.0),
        |at| (at.a.eq(0.0) & at.b.ge(0.0)).select(0.0, at.g * at.y * at.a.log())
    ];
    Atan2(Floats) {FloatBinary::Atan2} "atan2(a, b)" [|at| over_squared_radius(at, at.b), |at| over_squared_radius(at, -at.a)];
    Copysign(Floats) {FloatBinary::Copysign} "copysign(a, b)" [|at| at.g * at.a.sign() * at.y.sign()];
    Hypot(Floats) {FloatBinary::Hypot} "hypot(a, b)" [|at| at.g * (at.a / at.y), |at| at.g * (at.b / at.y)];
    /// `⌊log₂|a|⌋`, exactly. It is 0 for zero and for what is not finite.
    Exponent(Floats) {FloatUnary::Exponent} "a == 0 || !isfinite(a) ? 0 : logb(a)" [];
    /// `a` times 2 to the power `b`, which is whole and fits in an i32.
    Ldexp(Floats) {FloatBinary::Ldexp} "ldexp(a, (int)b)" [|at| at.g.ldexp(at.b)];

    Erfc(Floats) {FloatUnary::Erfc} "erfc(a)" [|at| at.g * (-at.a * at.a).exp() * -FRAC_2_SQRT_PI];
    Erfcx(Floats) {FloatUnary::Erfcx} "erfcx(a)" [erfcx_slope];
    Erfinv(Floats) {FloatUnary::Erfinv} "erfinv(a)" [|at| at.g * (at.y * at.y).exp() * (1.0 / FRAC_2_SQRT_PI)];
    NormalQuantile(Floats) {FloatUnary::NormalQuantile} "normcdfinv(a)" [
        |at| at.g * (at.y * at.y * 0.5).exp() * (2.0 * SQRT_2 / FRAC_2_SQRT_PI)
    ];
    Lgamma(Floats) {FloatUnary::Lgamma} "lgamma(a)" [|at| at.g * at.a.polygamma(0.0)];
    /// Of the whole order `b`. Order 0 is the digamma function.
    Polygamma(Floats) {FloatBinary::Polygamma} "special::polygamma(a, b)" [|at| at.g * at.a.polygamma(at.b + 1.0)];
    Zeta(Floats) {FloatBinary::Zeta} "special::zeta(a, b)" [unknown, |at| -at.g * at.a * (at.a + 1.0).zeta(at.b)];
    /// Of the gamma distribution of shape `a`, at `b`.
    GammaDensity(Floats) {FloatBinary::GammaDensity} "special::gamma_density(a, b)" [
        |at| at.g * at.y * (at.b.log() - at.a.polygamma(0.0)), gamma_density_slope
    ];
    LowerGamma(Floats) {FloatBinary::LowerGamma} "special::incomplete_gamma(a, b, false)" [
        unknown, |at| at.g * at.a.gamma_density(at.b)
    ];
    UpperGamma(Floats) {FloatBinary::UpperGamma} "special::incomplete_gamma(a, b, true)" [
        unknown, |at| -at.g * at.a.gamma_density(at.b)
    ];
    /// Of the small whole order `b`, as the next two are. Their derivatives need no division by `a`.
    BesselJ(Floats) {FloatBinary::BesselJ} "special::bessel_j(a, b)" [
        |at| at.g * 0.5 * (at.a.bessel_j(at.b - 1.0) - at.a.bessel_j(at.b + 1.0))
    ];
    BesselY(Floats) {FloatBinary::BesselY} "special::bessel_y(a, b)" [
        |at| at.g * 0.5 * (at.a.bessel_y(at.b - 1.0) - at.a.bessel_y(at.b + 1.0))
    ];
    ScaledBesselI(Floats) {FloatBinary::ScaledBesselI} "special::scaled_bessel_i(a, b)" [
        |at| at.g * (0.5 * (at.a.scaled_bessel_i(at.b - 1.0) + at.a.scaled_bessel_i(at.b + 1.0)) - at.a.sign() * at.y)
    ];
    /// Of the whole degree `b`, as the next three are. `c` is a constant, which [`Polynomial`] explains.
    Chebyshev(Floats) {Polynomial::Chebyshev} "special::chebyshev(a, b, c)" [chebyshev_slope];
    Gegenbauer(Floats) {Polynomial::Gegenbauer} "special::gegenbauer(a, b, c)" [
        |at| at.g * 2.0 * at.c * at.a.gegenbauer(at.b - 1.0, at.c + 1.0)
    ];
    Hermite(Floats) {Polynomial::Hermite} "special::hermite(a, b, c)" [
        |at| at.g * at.b * at.c * at.a.hermite(at.b - 1.0, at.c)
    ];
    Laguerre(Floats) {Polynomial::Laguerre} "special::laguerre(a, b, c)" [
        |at| -at.g * at.a.laguerre(at.b - 1.0, at.c + 1.0)
    ];

    Eq(Anything) {Comparison::Eq} "a == b" [];
    Ne(Anything) {Comparison::Ne} "a != b" [];
    Lt(Anything) {Comparison::Lt} "a < b" [];
    Le(Anything) {Comparison::Le} "a <= b" [];

    Not(Bits) {IntUnary::Not, MaskNot} "inverted(a)" [];
    And(Bits) {IntBinary::And, MaskBinary::And} "a & b" [];
    Or(Bits) {IntBinary::Or, MaskBinary::Or} "a | b" [];
    Xor(Bits) {IntBinary::Xor, MaskBinary::Xor} "a ^ b" [];
    /// A count outside `0..64` shifts every bit out.
    ShiftLeft(Ints) {IntBinary::ShiftLeft} "shifted_left(a, b)" [];
    /// The sign is kept. A count outside `0..64` shifts every other bit out.
    ShiftRight(Ints) {IntBinary::ShiftRight} "shifted_right(a, b)" [];
    Gcd(Ints) {IntBinary::Gcd} "common_divisor(a, b)" [];
}

impl Primitive {
    /// Whether its slope is infinite at some finite arguments.
    pub(super) fn has_poles(self) -> bool {
        use Primitive::*;
        matches!(self, Sqrt | Rsqrt | Reciprocal | Log | Log2 | Log10 | Log1p | Asin | Acos | Acosh | Atanh | Div | Pow)
            || matches!(self, Hypot | Erfinv | NormalQuantile | Lgamma | Polygamma | Zeta | BesselY)
            || matches!(self, GammaDensity | LowerGamma | UpperGamma)
    }

    /// The kind of the result when the first argument is of `class`, or `None` if that kind is not taken.
    pub fn result(self, class: Class) -> Option<Class> {
        let taken = match self.takes() {
            Takes::Floats => class == Class::Float,
            Takes::Ints => class == Class::Int,
            Takes::Numbers => class != Class::Bool,
            Takes::Bits => class != Class::Float,
            Takes::Anything => true,
        };
        taken.then_some(match self {
            Primitive::Eq | Primitive::Ne | Primitive::Lt | Primitive::Le => Class::Bool,
            Primitive::Cast(dtype) => dtype.class(),
            _ => class,
        })
    }
}
