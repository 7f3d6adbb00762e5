//! What an elementwise op can be given.

use super::DynTensor;
use crate::base::{Layout, Scalar};

/// An operand of an elementwise op on [`DynTensor`]: a borrowed or owned tensor, a number or a `bool`.
///
/// Methods take `impl Into<Operand>`. The buffer of an owned tensor is reused for the result where it can be.
#[derive(Clone)]
pub struct Operand<'a>(pub(super) Value<'a>);

#[derive(Clone)]
pub(super) enum Value<'a> {
    Borrowed(&'a DynTensor),
    Owned(DynTensor),
    Scalar(Scalar),
    Iota(&'a Layout),
    /// A tensor that has been taken to hold this output, and is read from there.
    Output(usize),
}

impl<'a> Operand<'a> {
    /// An `Int` operand with no memory, each of whose elements is its own position under `layout`.
    ///
    /// Strides of `[-1, 1]`, say, give each element of a matrix its distance above the diagonal.
    pub(crate) fn iota(layout: &'a Layout) -> Operand<'a> {
        Operand(Value::Iota(layout))
    }

    pub(crate) fn tensor(&self) -> Option<&DynTensor> {
        match &self.0 {
            Value::Borrowed(tensor) => Some(tensor),
            Value::Owned(tensor) => Some(tensor),
            _ => None,
        }
    }

    pub(crate) fn scalar(&self) -> Option<Scalar> {
        match self.0 {
            Value::Scalar(value) => Some(value),
            _ => None,
        }
    }

    /// The same operand, for one use that leaves it here.
    pub(crate) fn borrowed(&self) -> Operand<'_> {
        self.tensor().map_or_else(|| self.clone(), Operand::from)
    }
}

impl<'a> From<&'a DynTensor> for Operand<'a> {
    #[inline]
    fn from(tensor: &'a DynTensor) -> Self {
        Operand(Value::Borrowed(tensor))
    }
}

impl From<DynTensor> for Operand<'_> {
    #[inline]
    fn from(tensor: DynTensor) -> Self {
        Operand(Value::Owned(tensor))
    }
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    #[inline]
    fn from(value: T) -> Self {
        Operand(Value::Scalar(value.into()))
    }
}
