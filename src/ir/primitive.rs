//! The table of scalar primitives. One row says all that there is to know about one of them.

use super::Sym;
use crate::base::{Class, DType};
use dimwise_kernels::elementwise::{Comparison, FloatBinary, FloatUnary, IntBinary, IntUnary, MaskBinary};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LN_10};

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
    Numbers,
    Bits,
    Anything,
}

/// The SIMD routine that computes a primitive on the CPU, for the kinds that its name says.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CpuRoutine {
    FloatUnary(FloatUnary),
    FloatBinary(FloatBinary),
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

    Eq(Anything) {Comparison::Eq} "a == b" [];
    Ne(Anything) {Comparison::Ne} "a != b" [];
    Lt(Anything) {Comparison::Lt} "a < b" [];
    Le(Anything) {Comparison::Le} "a <= b" [];

    Not(Bits) {IntUnary::Not, MaskNot} "inverted(a)" [];
    And(Bits) {IntBinary::And, MaskBinary::And} "a & b" [];
    Or(Bits) {IntBinary::Or, MaskBinary::Or} "a | b" [];
    Xor(Bits) {IntBinary::Xor, MaskBinary::Xor} "a ^ b" [];
}

/// `g` where `low` is below `high`, and half of it on a tie.
fn winnings<'g>(g: Sym<'g>, low: Sym<'g>, high: Sym<'g>) -> Sym<'g> {
    high.lt(low).select(0.0, high.eq(low).select(g * 0.5, g))
}

/// `factor * base.pow(exponent)`, which is 0 where `factor` is, whatever the power. So are its derivatives by `base`.
fn monomial<'g>(factor: Sym<'g>, base: Sym<'g>, exponent: Sym<'g>) -> Sym<'g> {
    factor.eq(0.0).select(0.0, factor * base.pow(exponent)).with_derivative(
        &[factor, base, exponent],
        &[
            |at| at.g * at.b.pow(at.c),
            |at| at.g * monomial(at.a * at.c, at.b, at.c - 1.0),
            |at| (at.b.eq(0.0) & at.c.gt(0.0)).select(0.0, at.g * at.y * at.b.log()),
        ],
    )
}

/// A constant to divide values of this `size` by, so that their squares neither overflow nor vanish.
fn unit_for(size: Sym) -> Sym {
    (size.gt(0.0) & size.lt(f64::INFINITY)).select(size, 1.0).detach()
}

fn over_root_of_square_plus(x: Sym, addend: f64) -> Sym {
    // Near 1 the division would round away what is left of `x² - 1`.
    let unit = unit_for(x.abs().gt(1e9).select(x.abs(), 1.0));
    ((x / unit) * (x / unit) + addend / unit / unit).rsqrt() / unit
}

/// The derivative of `atan2`, which is taken to be zero at the origin.
fn over_squared_radius<'g>(at: At<'g>, numerator: Sym<'g>) -> Sym<'g> {
    let unit = unit_for(at.a.abs().max(at.b.abs()));
    let squared = (at.a / unit) * (at.a / unit) + (at.b / unit) * (at.b / unit);
    at.g * (numerator / unit) / squared.eq(0.0).select(1.0, squared) / unit
}

impl Primitive {
    /// Whether its slope is infinite at some finite arguments.
    pub(super) fn has_poles(self) -> bool {
        use Primitive::*;
        matches!(self, Sqrt | Rsqrt | Reciprocal | Log | Log2 | Log10 | Log1p | Asin | Acos | Acosh | Atanh | Div | Pow)
    }

    /// The kind of the result when the first argument is of `class`, or `None` if that kind is not taken.
    pub fn result(self, class: Class) -> Option<Class> {
        let taken = match self.takes() {
            Takes::Floats => class == Class::Float,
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
