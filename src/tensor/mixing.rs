//! The one way by which an op's further operands reach the core, which keeps f64 apart from the narrower precisions.
//!
//! The core promotes, as its own composites and gradient rules need it to. In a typed program that would label the
//! digits of an f32 as f64, or round an f64 as it is written in place. `tests/suite/precision` holds every op to this.

use super::{Tensor, bounds::Value, or_panic};
use crate::backend::Device;
use crate::base::{DType, Error, Kind, Result, error};
use crate::raw::{DynTensor, Operand};
use crate::shape::Dims;

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// `other` as the core takes it, beside this tensor in `op`.
    #[inline]
    pub(super) fn try_meet<'a>(
        &self,
        op: &'static str,
        other: &'a Tensor<impl Kind, impl Dims, impl Device>,
    ) -> Result<&'a DynTensor> {
        require_mixable(op, &self.raw, &other.raw).map(|()| &other.raw)
    }

    /// As [`Tensor::try_meet`], for an op that panics.
    #[inline]
    #[track_caller]
    pub(super) fn meet<'a>(
        &self,
        op: &'static str,
        other: &'a Tensor<impl Kind, impl Dims, impl Device>,
    ) -> &'a DynTensor {
        or_panic(self.try_meet(op, other))
    }

    /// As [`Tensor::meet`], for an operand that may be absent.
    #[track_caller]
    pub(super) fn meet_optional<'a>(
        &self,
        op: &'static str,
        other: Option<&'a Tensor<K, impl Dims, Dev>>,
    ) -> Option<&'a DynTensor> {
        Some(self.meet(op, other?))
    }

    /// As [`Tensor::try_meet`], for a tensor or a number.
    pub(super) fn try_meet_value<'a>(&self, op: &'static str, other: impl Value + 'a) -> Result<Operand<'a>> {
        let other = other.into_operand();
        other.tensor().map_or(Ok(()), |other| require_mixable(op, &self.raw, other)).map(|()| other)
    }

    /// As [`Tensor::try_meet_value`], for an op that panics. Tiny ops come this way, so the operand is never wrapped.
    #[inline(always)]
    #[track_caller]
    pub(super) fn meet_value<'a>(&self, op: &'static str, other: impl Value + 'a) -> Operand<'a> {
        let other = other.into_operand();
        if let Some(other) = other.tensor() {
            or_panic(require_mixable(op, &self.raw, other));
        }
        other
    }
}

/// As [`Tensor::meet_value`], where either may be the number.
#[track_caller]
pub(super) fn meet_values<'a>(op: &'static str, left: impl Value + 'a, right: impl Value + 'a) -> [Operand<'a>; 2] {
    let operands = [left.into_operand(), right.into_operand()];
    if let [Some(left), Some(right)] = operands.each_ref().map(Operand::tensor) {
        or_panic(require_mixable(op, left, right));
    }
    operands
}

/// As [`Tensor::meet`], for a list.
#[track_caller]
pub(super) fn meet_all<'a, 't>(op: &'static str, operands: &'a [&'t DynTensor]) -> &'a [&'t DynTensor] {
    or_panic(operands.windows(2).try_for_each(|pair| require_mixable(op, pair[0], pair[1])));
    operands
}

#[inline]
pub(super) fn require_mixable(op: &'static str, left: &DynTensor, right: &DynTensor) -> Result<()> {
    match (left.dtype().real(), right.dtype().real()) {
        _ if left.dtype() == right.dtype() => Ok(()),
        (DType::F64, other) | (other, DType::F64) if other != DType::F64 && other.is_float() => {
            Err(refusal(op, left, right))
        }
        _ => Ok(()),
    }
}

#[cold]
fn refusal(op: &'static str, left: &DynTensor, right: &DynTensor) -> Error {
    let [left, right] = [left, right].map(|operand| format!("{} {}", operand.dtype(), operand.describe()));
    error!(
        Kind,
        "f64 does not mix with a narrower precision, and the operands are {left} and {right}. Make both f64 from the \
         start, as with `F64.zeros(..)` or `layer.with_dtype(F64)`, or convert one with `to_dtype`."
    )
    .in_op(op)
}
