//! Symbolic scalars: arithmetic on them records a graph.

use super::{
    Primitive,
    graph::{Graph, Node},
    primitive::Rule,
};
use crate::base::{Class, DType, Scalar};
use std::ops;

/// One element of a tensor, in a function that is being traced.
///
/// Applying a primitive to a kind that it does not take is a bug in the traced function, and panics.
#[derive(Clone, Copy)]
pub(crate) struct Sym<'g> {
    pub(super) graph: &'g Graph,
    pub(super) position: usize,
    pub(super) class: Class,
}

/// A symbolic scalar, or a constant that takes the kind of the one beside it.
#[derive(Clone, Copy)]
pub(crate) enum Term<'g> {
    Sym(Sym<'g>),
    Constant(f64),
}

impl<'g> From<Sym<'g>> for Term<'g> {
    fn from(sym: Sym<'g>) -> Self {
        Term::Sym(sym)
    }
}

impl From<f64> for Term<'_> {
    fn from(value: f64) -> Self {
        Term::Constant(value)
    }
}

macro_rules! unary_methods {
    ($($method:ident $primitive:ident),*) => {$(
        pub fn $method(self) -> Self {
            Sym::apply(Primitive::$primitive, &[self])
        }
    )*};
}

macro_rules! binary_methods {
    ($($method:ident $primitive:ident),*) => {$(
        pub fn $method(self, other: impl Into<Term<'g>>) -> Self {
            Sym::apply(Primitive::$primitive, &[self, self.lift(other.into())])
        }
    )*};
}

macro_rules! polynomial_methods {
    ($($method:ident $primitive:ident),*) => {$(
        pub fn $method(self, degree: Self, parameter: impl Into<Term<'g>>) -> Self {
            Sym::apply(Primitive::$primitive, &[self, degree, self.lift(parameter.into())])
        }
    )*};
}

impl<'g> Sym<'g> {
    unary_methods! {
        abs Abs, sign Sign, floor Floor, ceil Ceil, round Round, trunc Trunc,
        sqrt Sqrt, rsqrt Rsqrt, reciprocal Reciprocal,
        exp Exp, exp2 Exp2, expm1 Expm1, log Log, log2 Log2, log10 Log10, log1p Log1p,
        sin Sin, cos Cos, tan Tan, asin Asin, acos Acos, atan Atan,
        sinh Sinh, cosh Cosh, tanh Tanh, asinh Asinh, acosh Acosh, atanh Atanh,
        erf Erf, normal_cdf NormalCdf, sigmoid Sigmoid,
        exponent Exponent, erfc Erfc, erfcx Erfcx, erfinv Erfinv, normal_quantile NormalQuantile, lgamma Lgamma
    }

    binary_methods! {
        fmod Fmod, max Max, min Min, pow Pow, atan2 Atan2, eq Eq, ne Ne, lt Lt, le Le,
        copysign Copysign, hypot Hypot, ldexp Ldexp, shift_left ShiftLeft, shift_right ShiftRight, gcd Gcd,
        polygamma Polygamma, zeta Zeta, gamma_density GammaDensity, lower_gamma LowerGamma, upper_gamma UpperGamma,
        bessel_j BesselJ, bessel_y BesselY, scaled_bessel_i ScaledBesselI
    }

    polynomial_methods! { chebyshev Chebyshev, gegenbauer Gegenbauer, hermite Hermite, laguerre Laguerre }

    pub fn gt(self, other: impl Into<Term<'g>>) -> Self {
        self.lift(other.into()).lt(self)
    }

    pub fn ge(self, other: impl Into<Term<'g>>) -> Self {
        self.lift(other.into()).le(self)
    }

    pub fn class(self) -> Class {
        self.class
    }

    /// A constant of this value's kind. Beside a `Complex` value it is `Float`, which mixes with that.
    #[inline(never)]
    pub fn constant(self, value: f64) -> Self {
        self.literal(Scalar::Float(value).cast(if self.class == Class::Complex { Class::Float } else { self.class }))
    }

    /// A constant of any kind.
    pub fn literal(self, value: Scalar) -> Self {
        self.graph.add(Node::Constant(value), value.class())
    }

    /// `then` where this `Bool` holds, and `otherwise` elsewhere. Two constants are `Float`.
    pub fn select(self, then: impl Into<Term<'g>>, otherwise: impl Into<Term<'g>>) -> Self {
        let (then, otherwise) = (then.into(), otherwise.into());
        let model = match (then, otherwise) {
            (Term::Sym(model), _) | (_, Term::Sym(model)) => model,
            (Term::Constant(value), _) => self.literal(Scalar::Float(value)),
        };
        Sym::apply(Primitive::Select, &[model.lift(then), model.lift(otherwise), self])
    }

    /// The value that storing this in `dtype` would leave. `F64` changes the kind without rounding.
    pub fn cast(self, dtype: DType) -> Self {
        Sym::apply(Primitive::Cast(dtype), &[self])
    }

    /// The same value, whose gradient goes to each of `args` by the matching rule and by no other path.
    ///
    /// The rules see up to three `args`. Those that have no rule get no gradient.
    #[inline(never)]
    pub fn with_derivative(self, args: &[Sym<'g>], rules: &[Rule]) -> Self {
        assert!(args.iter().chain([&self]).all(|arg| arg.class != Class::Complex), "a rule was given on Complex");
        let args = args.iter().map(|arg| arg.position).collect();
        self.graph.add(Node::Override { value: self.position, args, rules: rules.into() }, self.class)
    }

    /// The same value, through which no gradient flows.
    pub fn detach(self) -> Self {
        if self.class == Class::Complex { self.detach_planes() } else { self.with_derivative(&[], &[]) }
    }

    // A function is traced once, and there are hundreds, so inlining these would only slow the build.
    #[inline(never)]
    pub fn apply(primitive: Primitive, args: &[Sym<'g>]) -> Self {
        if args.iter().any(|arg| arg.class == Class::Complex) {
            return super::complex::apply(primitive, args);
        }
        let first = args[0];
        let agree = match (primitive, args) {
            (Primitive::Select, [then, otherwise, mask]) => then.class == otherwise.class && mask.class == Class::Bool,
            _ => args.iter().all(|arg| arg.class == first.class),
        };
        let Some(class) = primitive.result(first.class).filter(|_| agree) else {
            panic!("{primitive:?} was traced on {:?}", args.iter().map(|arg| arg.class).collect::<Vec<_>>())
        };
        first.graph.add(Node::Apply(primitive, args.iter().map(|arg| arg.position).collect()), class)
    }

    #[inline(never)]
    fn lift(self, term: Term<'g>) -> Self {
        match term {
            Term::Sym(sym) => sym,
            Term::Constant(value) => self.constant(value),
        }
    }
}

macro_rules! operators {
    ($($Op:ident $method:ident $primitive:ident),*) => {$(
        impl<'g, Other: Into<Term<'g>>> ops::$Op<Other> for Sym<'g> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                Sym::apply(Primitive::$primitive, &[self, self.lift(other.into())])
            }
        }

        impl<'g> ops::$Op<Sym<'g>> for f64 {
            type Output = Sym<'g>;

            fn $method(self, other: Sym<'g>) -> Sym<'g> {
                Sym::apply(Primitive::$primitive, &[other.constant(self), other])
            }
        }
    )*};
}

operators! { Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor }

impl ops::Neg for Sym<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Sym::apply(Primitive::Neg, &[self])
    }
}

impl ops::Not for Sym<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Sym::apply(Primitive::Not, &[self])
    }
}
