//! The scalars that a fused closure is written over.

use crate::{
    base::FloatType,
    ir::{Sym, Term},
    raw::maths::activation,
};
use std::{fmt, ops};

/// One element of a `Float` tensor, inside a fused closure. It has no value: arithmetic on it builds the program.
///
/// An `f64` goes on either side of an operator. There is no `if`: compare, and [`if_else`](Condition::if_else).
///
/// ```
/// # use dimwise::prelude::*;
/// let huber = tensor![-3.0, 0.5].map(|x| x.abs().lt(1.0).if_else(0.5 * x * x, x.abs() - 0.5));
/// assert_eq!(huber.to_vec::<f32>()?, [2.5, 0.125]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Expr<'trace>(pub(super) Sym<'trace>);

/// The result of comparing [`Expr`]s. It has `&`, `|`, `^` and `!`.
#[derive(Clone, Copy)]
#[must_use]
pub struct Condition<'trace>(Sym<'trace>);

impl fmt::Debug for Expr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Expr").finish_non_exhaustive()
    }
}

impl fmt::Debug for Condition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Condition").finish_non_exhaustive()
    }
}

/// An [`Expr`] or an `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used inside a fused closure",
    label = "expected one of the closure's scalars, or an f64",
    note = "a tensor must be passed as an operand, not captured"
)]
pub trait ExprOrNumber<'trace>: sealed::IntoTerm<'trace> {}

impl<'t> ExprOrNumber<'t> for Expr<'t> {}
impl ExprOrNumber<'_> for f64 {}

mod sealed {
    pub struct Wrapped<'trace>(pub(super) super::Term<'trace>);

    pub trait IntoTerm<'trace> {
        fn term(self) -> Wrapped<'trace>;
    }

    impl<'t> IntoTerm<'t> for super::Expr<'t> {
        fn term(self) -> Wrapped<'t> {
            Wrapped(self.0.into())
        }
    }

    impl<'t> IntoTerm<'t> for f64 {
        fn term(self) -> Wrapped<'t> {
            Wrapped(self.into())
        }
    }
}

macro_rules! unary {
    ($($name:ident)*; $($activation:ident)*) => {
        $(unary!($name, Sym::$name);)*
        $(unary!($activation, activation::$activation);)*
    };
    ($name:ident, $function:path) => {
        #[doc = concat!("As [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
        pub fn $name(self) -> Self {
            Expr($function(self.0))
        }
    };
}

macro_rules! binary {
    ($result:ident: $($name:ident $primitive:ident),*) => {$(
        #[doc = concat!("As [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
        pub fn $name(self, other: impl ExprOrNumber<'t>) -> $result<'t> {
            $result(self.0.$primitive(other.term().0))
        }
    )*};
}

impl<'t> Expr<'t> {
    unary! {
        abs sign floor ceil round trunc sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p
        sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf sigmoid;
        relu softplus silu gelu gelu_tanh
    }
    binary! { Expr: maximum max, minimum min, pow pow, atan2 atan2, fmod fmod }
    binary! { Condition: eq eq, ne ne, lt lt, le le, gt gt, ge ge }

    /// This times itself.
    pub fn square(self) -> Self {
        self * self
    }

    /// The nearest value that `precision` has. Gradients pass through unchanged.
    pub fn rounded_to(self, precision: FloatType) -> Self {
        Expr(self.0.cast(precision.into()))
    }

    /// The same value, through which no gradient flows.
    pub fn detach(self) -> Self {
        Expr(self.0.detach())
    }
}

impl<'t> Condition<'t> {
    /// `then` where this holds, and `otherwise` elsewhere. Both are computed.
    pub fn if_else(self, then: impl ExprOrNumber<'t>, otherwise: impl ExprOrNumber<'t>) -> Expr<'t> {
        Expr(self.0.select(then.term().0, otherwise.term().0))
    }
}

macro_rules! arithmetic {
    ($($Op:ident $method:ident $Assign:ident $assign:ident),*) => {$(
        impl<'t, Other: ExprOrNumber<'t>> ops::$Op<Other> for Expr<'t> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                Expr(ops::$Op::$method(self.0, other.term().0))
            }
        }

        impl<'t, Other: ExprOrNumber<'t>> ops::$Assign<Other> for Expr<'t> {
            fn $assign(&mut self, other: Other) {
                *self = ops::$Op::$method(*self, other);
            }
        }

        impl<'t> ops::$Op<Expr<'t>> for f64 {
            type Output = Expr<'t>;

            fn $method(self, other: Expr<'t>) -> Expr<'t> {
                Expr(ops::$Op::$method(self, other.0))
            }
        }
    )*};
}

arithmetic! { Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign, Div div DivAssign div_assign }

macro_rules! logic {
    ($($Op:ident $method:ident),*) => {$(
        impl ops::$Op for Condition<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Condition(ops::$Op::$method(self.0, other.0))
            }
        }
    )*};
}

logic! { BitAnd bitand, BitOr bitor, BitXor bitxor }

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Expr(-self.0)
    }
}

impl ops::Not for Condition<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Condition(!self.0)
    }
}
