//! Softmax and its relatives.

use super::statistics::finish;
use crate::{
    backend::{FastForm, Reduction},
    base::{Class, Result},
    ir::composite,
    raw::{DynTensor, fast, op},
};

impl DynTensor {
    /// Exponentials that sum to 1 along `axis`. See [`Tensor::softmax`](crate::Tensor::softmax).
    ///
    /// # Errors
    /// If the tensor is not `Float`, or has no such axis.
    #[track_caller]
    pub fn softmax(&self, axis: isize) -> Result<DynTensor> {
        op("softmax", || self.along(axis, |x, axis| softmax(x, axis, false)))
    }

    /// The logarithm of the softmax, without underflow. See [`Tensor::log_softmax`](crate::Tensor::log_softmax).
    ///
    /// # Errors
    /// As for [`DynTensor::softmax`].
    #[track_caller]
    pub fn log_softmax(&self, axis: isize) -> Result<DynTensor> {
        op("log_softmax", || self.along(axis, |x, axis| softmax(x, axis, true)))
    }

    /// The softmax of `-self`. See [`Tensor::softmin`](crate::Tensor::softmin).
    ///
    /// # Errors
    /// As for [`DynTensor::softmax`].
    #[track_caller]
    pub fn softmin(&self, axis: isize) -> Result<DynTensor> {
        op("softmin", || {
            self.require("the tensor", &[Class::Float])?;
            self.along(axis, |x, axis| softmax(&x.neg()?, axis, false))
        })
    }
}

fn softmax(x: &DynTensor, axis: usize, log: bool) -> Result<DynTensor> {
    x.require("the tensor", &[Class::Float])?;
    let last = x.rank() - 1;
    // Rows that lie across memory are quicker to reduce where they are than to gather and put back.
    if axis != last && x.layout().strides[axis] != 1 {
        return in_steps(x, axis, log);
    }
    Ok(fast(FastForm::Softmax { log }, &[Some(&x.swapped(axis, last))], over_last_axis)?.swapped(axis, last))
}

fn over_last_axis(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::Softmax { log }, &[Some(x)]) = (form, inputs) else {
        unreachable!("given its own form and operand")
    };
    in_steps(x, x.rank() - 1, log)
}

fn in_steps(x: &DynTensor, axis: usize, log: bool) -> Result<DynTensor> {
    if x.numel() == 0 {
        return Ok(x.alias());
    }
    // The result does not depend on the shift, so no gradient need flow through it.
    let shift = x.detach().reduced(Reduction::Max, &[axis])?;
    let exponential = composite!(Float, |x, shift| (x - shift).exp());
    if log {
        let log_total = x.wide_sum(exponential, (&shift).into(), &[axis])?.log()?;
        let normalise = composite!(Float, |x, shift, log_total| x - shift - log_total);
        return finish(normalise, [x.into(), shift.into(), log_total.into()], x.dtype());
    }
    let weights = finish(exponential, [x.into(), shift.into()], x.dtype().accumulator())?;
    let total = weights.reduced(Reduction::Sum, &[axis])?;
    finish(composite!(Float, |weight, total| weight / total), [weights.into(), total.into()], x.dtype())
}
