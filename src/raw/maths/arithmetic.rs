//! The ops behind Rust's operators.

use crate::{
    base::Result,
    ir::{Composite, composite},
    raw::{DynTensor, Operand, map, op, primitive::map_taking, update},
};

/// An operator with two operands, for callers that choose it at run time or own the left one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    And,
    Or,
    Xor,
}

impl Operator {
    /// The op's name, the name of its assigning form, and its meaning.
    fn definition(self) -> (&'static str, &'static str, &'static Composite) {
        match self {
            Operator::Add => ("add", "add_", composite!(Float Int Complex, |a, b| a + b)),
            Operator::Sub => ("sub", "sub_", composite!(Float Int Complex, |a, b| a - b)),
            Operator::Mul => ("mul", "mul_", composite!(Float Int Complex, |a, b| a * b)),
            Operator::Div => ("div", "div_", composite!(Float Complex, |a, b| a / b)),
            Operator::And => ("bitwise_and", "bitwise_and_", composite!(Bool Int, |a, b| a & b)),
            Operator::Or => ("bitwise_or", "bitwise_or_", composite!(Bool Int, |a, b| a | b)),
            Operator::Xor => ("bitwise_xor", "bitwise_xor_", composite!(Bool Int, |a, b| a ^ b)),
        }
    }

    #[track_caller]
    #[inline(always)]
    pub fn apply(self, left: Operand, right: Operand) -> Result<DynTensor> {
        self.apply_taking(&mut [left, right])
    }

    #[track_caller]
    fn apply_taking(self, operands: &mut [Operand; 2]) -> Result<DynTensor> {
        let (name, _, meaning) = self.definition();
        op(name, || map_taking(meaning, operands))
    }

    #[track_caller]
    pub fn assign(self, target: &mut DynTensor, right: Operand) -> Result<()> {
        let (_, name, meaning) = self.definition();
        op(name, || update(meaning, target, &[right]))
    }
}

#[track_caller]
pub(crate) fn negate(x: Operand) -> Result<DynTensor> {
    op("neg", || map(composite!(Float Int Complex, |x| -x), [x]))
}

#[track_caller]
pub(crate) fn invert(x: Operand) -> Result<DynTensor> {
    op("bitwise_not", || map(composite!(Bool Int, |x| !x), [x]))
}

macro_rules! operator_methods {
    ($($operator:ident $method:ident $assign:ident $symbol:literal $kinds:literal;)*) => {$(
        #[doc = concat!("`self ", $symbol, " other`, broadcast, for ", $kinds, ".")]
        /// See the [operators](crate::Tensor#operators).
        ///
        /// # Errors
        /// If the kinds or devices differ, or the shapes do not broadcast.
        #[track_caller]
        pub fn $method<'a>(&self, other: impl Into<Operand<'a>>) -> Result<DynTensor> {
            Operator::$operator.apply(self.into(), other.into())
        }

        #[doc = concat!("`self ", $symbol, "= other`. The shape and the precision stay.")]
        /// See the [operators](crate::Tensor#operators).
        ///
        /// # Errors
        /// If the kinds or devices differ, or `other` does not broadcast to this shape.
        #[track_caller]
        pub fn $assign<'a>(&mut self, other: impl Into<Operand<'a>>) -> Result<()> {
            Operator::$operator.assign(self, other.into())
        }
    )*};
}

impl DynTensor {
    operator_methods! {
        Add add add_ "+" "`Float`, `Complex` and `Int`";
        Sub sub sub_ "-" "`Float`, `Complex` and `Int`";
        Mul mul mul_ "*" "`Float`, `Complex` and `Int`";
        Div div div_ "/" "`Float` and `Complex`";
        And bitwise_and bitwise_and_ "&" "`Bool` and `Int`";
        Or bitwise_or bitwise_or_ "|" "`Bool` and `Int`";
        Xor bitwise_xor bitwise_xor_ "^" "`Bool` and `Int`";
    }

    /// `-self`. See the [operators](crate::Tensor#operators).
    ///
    /// # Errors
    /// If it is `Bool`.
    #[track_caller]
    pub fn neg(&self) -> Result<DynTensor> {
        negate(self.into())
    }

    /// `!self`. See the [operators](crate::Tensor#operators).
    ///
    /// # Errors
    /// If it is `Float`.
    #[track_caller]
    pub fn bitwise_not(&self) -> Result<DynTensor> {
        invert(self.into())
    }
}
