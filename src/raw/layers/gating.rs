//! Layers that multiply one part of their input by another, or by a learned slope.

use crate::{
    base::{Class, Result, element_count, ensure},
    ir::composite,
    raw::{DynTensor, map, op, primitive::Recomputed},
};
use std::ops::Range;

impl DynTensor {
    /// The first half of `axis` times the sigmoid of the second. See [`crate::Tensor::glu`].
    ///
    /// # Errors
    /// If the tensor is not `Float`, or the axis is missing or has an odd size.
    #[track_caller]
    pub fn glu(&self, axis: isize) -> Result<DynTensor> {
        op("glu", || {
            self.require("the tensor", &[Class::Float])?;
            let axis = self.axis(axis)?;
            let half = self.shape()[axis] / 2;
            ensure!(
                self.shape()[axis] == 2 * half,
                Shape,
                "axis {} of {} does not split into two halves",
                self.axis_name(axis),
                self.describe()
            );
            let halves = [0, half].map(|start| self.narrowed(axis, start, half).into());
            map(composite!(Float, |value, gate| value * gate.sigmoid()), halves)
        })
    }

    /// Multiplies what is not positive by `weight`, which has a slope for each position of `channel`, or one for all.
    /// See [`crate::Tensor::prelu`].
    ///
    /// # Errors
    /// If an operand is not `Float`, or there are several slopes and the axis is missing or has another size.
    #[track_caller]
    pub fn prelu(&self, channel: isize, weight: &DynTensor) -> Result<DynTensor> {
        op("prelu", || {
            self.float_dtype_with(&[Some(weight)])?;
            let slope = if matches!(weight.shape(), [] | [1]) {
                weight.reshaped(&[])?
            } else {
                let channel = self.axis(channel)?;
                self.require_one_for_each(channel, "the weight", Some(weight))?;
                weight.along_axis(channel, self.rank())?
            };
            map(composite!(Float, |x, slope| x * x.gt(0.0).select(1.0, slope)), [self.into(), slope.into()])
        })
    }

    /// `self · weight[i] · other + bias[i]` for each output `i`, with a weight of `(out, left, right)`.
    /// See [`crate::Tensor::bilinear`].
    ///
    /// # Errors
    /// If an operand is not `Float`, the inputs are not `(.., left)` and `(.., right)` with the same leading axes, or
    /// the bias is not `(out,)`.
    #[track_caller]
    pub fn bilinear(&self, other: &DynTensor, weight: &DynTensor, bias: Option<&DynTensor>) -> Result<DynTensor> {
        op("bilinear", || {
            let dtype = self.float_dtype_with(&[Some(other), Some(weight), bias])?;
            let fits = match (self.shape(), other.shape(), weight.shape()) {
                ([lead @ .., left], [same @ .., right], [_, rows, columns]) => {
                    lead == same && (left, right) == (rows, columns)
                }
                _ => false,
            };
            ensure!(
                fits,
                Shape,
                "the inputs must be (.., left) and (.., right) and the weight (out, left, right), but they are {}, {} \
                 and {}",
                self.describe(),
                other.describe(),
                weight.describe()
            );
            weight.require_one_for_each(0, "the bias", bias)?;
            let (lead, outputs) = (&self.shape()[..self.rank() - 1], weight.shape()[0]);
            let rows = element_count(lead)?;
            let as_rows = |x: &DynTensor| x.in_precision(dtype.accumulator())?.reshaped(&[1, rows, x.size(-1)?]);
            let (left, right, weight) = (as_rows(self)?, as_rows(other)?, weight.in_precision(dtype.accumulator())?);
            let band = |outputs: Range<usize>| {
                vec![left.clone(), right.clone(), weight.narrowed(0, outputs.start, outputs.len())]
            };
            let bands = Recomputed::new(bilinear_forms).in_bands(outputs, self.numel(), &band)?;
            let total = DynTensor::joined(&Vec::from_iter(&bands), 1)?.reshaped(&[lead, &[outputs]].concat())?;
            if let Some(bias) = bias { total.add(bias)? } else { total }.in_precision(dtype)
        })
    }
}

/// `(.., 1, row, left)`, `(.., 1, row, right)` and a weight of `(.., out, left, right)` give `(.., row, out)`.
fn bilinear_forms(operands: &[DynTensor]) -> Result<DynTensor> {
    let [left, right, weight] = operands else { unreachable!("there are two inputs and a weight") };
    let (sizes, stacked) = ([weight.size(-3)?, weight.size(-2)?], weight.merged(weight.rank() - 3)?);
    let half_done = right.squeeze(-3)?.matmul(&stacked.transposed())?;
    half_done.unmerged(half_done.rank() - 1, sizes)?.mul(left.transpose(-3, -2)?)?.sum(&[-1])
}
