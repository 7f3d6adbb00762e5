//! What an elementwise op can be given.

use super::DynTensor;
use crate::base::{DType, Layout, Result, Scalar, bail};

/// An operand of an elementwise op on [`DynTensor`]: a borrowed or owned tensor, a number or a `bool`.
///
/// Methods take `impl Into<Operand>`. The buffer of an owned tensor is reused for the result where it can be.
#[derive(Clone, Debug)]
pub struct Operand<'a>(pub(super) Value<'a>);

#[derive(Clone, Debug)]
pub(super) enum Value<'a> {
    Borrowed(&'a DynTensor),
    Owned(DynTensor),
    Scalar(Scalar),
    Iota(&'a Layout),
    /// A tensor that has been taken to hold this output, and is read from there.
    Output(usize),
    /// An optional operand that was left out, or one that has been taken.
    Absent,
}

/// Which side a bound holds values on.
#[derive(Clone, Copy)]
pub(crate) enum Bound {
    Lower,
    Upper,
}

impl<'a> Operand<'a> {
    /// An `Int` operand with no memory, each of whose elements is its own position under `layout`.
    ///
    /// Strides of `[-1, 1]`, say, give each element of a matrix its distance above the diagonal.
    pub(crate) fn iota(layout: &'a Layout) -> Operand<'a> {
        Operand(Value::Iota(layout))
    }

    pub(crate) fn optional(tensor: Option<&'a DynTensor>) -> Operand<'a> {
        Operand(tensor.map_or(Value::Absent, Value::Borrowed))
    }

    /// The tensor that a primitive knows this operand to be.
    pub(crate) fn given(&self) -> &DynTensor {
        self.tensor().expect("a primitive is given a tensor here")
    }

    /// As [`Operand::given`], moving the tensor out so that its buffer can be written.
    pub(crate) fn take(&mut self) -> DynTensor {
        match std::mem::replace(&mut self.0, Value::Absent) {
            Value::Owned(tensor) => tensor,
            other => Operand(other).given().clone(),
        }
    }

    #[inline]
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

    /// Refuses an integer that would wrap if it were stored in `dtype`. Arithmetic wraps, but a given value must not.
    pub(crate) fn require_within(&self, dtype: DType) -> Result<()> {
        let (low, high) = dtype.integer_range();
        match self.scalar() {
            Some(Scalar::Int(value)) if !(low..=high).contains(&value) => {
                bail!(Value, "{value} does not fit in {dtype}. Widen the precision with `to_dtype`.")
            }
            Some(Scalar::Unsigned(value)) if dtype.is_int() => {
                bail!(Value, "{value} does not fit in any Int precision")
            }
            _ => Ok(()),
        }
    }

    /// A number as a half-precision tensor would store it, so that it equals the elements that were made from it.
    pub(crate) fn rounded_to(self, dtype: DType) -> Self {
        match (dtype, self.scalar().and_then(|value| value.coerce(dtype.class()))) {
            (DType::F16 | DType::BF16, Some(value)) => dtype.round(DType::F32.round(value.to_f64())).into(),
            _ => self,
        }
    }

    /// Refuses an integer that would wrap before it met values of `dtype`, in a comparison or a division.
    pub(crate) fn require_comparable(&self, dtype: DType) -> Result<()> {
        self.require_within(dtype.accumulator())
    }

    /// As [`Operand::require_within`], for a bound. One that no value of `dtype` can cross is never stored.
    pub(crate) fn require_bound(&self, side: Bound, dtype: DType) -> Result<()> {
        match (self.scalar(), side) {
            (Some(Scalar::Int(..0)), Bound::Lower) | (Some(Scalar::Int(0..)), Bound::Upper) => Ok(()),
            _ => self.require_within(dtype),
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
