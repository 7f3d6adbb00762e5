//! What can be done with quantized weights without expanding them all.

use super::{Bits, DynQuantized, Held, packed::Packed, uniform::Parts};
use crate::{
    backend::{FastForm, Packing},
    base::{Class, Result, Shape, bail, ensure},
    raw::{DynTensor, fast, op},
};
use std::ops::Range;

/// About how many weights the composite expands at a time.
const PANEL_WEIGHTS: usize = 1 << 20;

impl DynTensor {
    /// `self · weightᵀ + bias`, for a quantized weight of shape `(out, in)`. See [`crate::Tensor::linear_quantized`].
    ///
    /// # Errors
    /// If this is not `Float`, the devices differ, the last axis is not `in` long, or the bias is not of shape `(out,)`.
    #[track_caller]
    pub fn linear_quantized(&self, weight: &DynQuantized, bias: Option<&DynTensor>) -> Result<DynTensor> {
        op("linear_quantized", || {
            let ([outputs, columns], [first, second, third]) = (weight.matrix("the weight")?, weight.tensors());
            self.require("the activations", &[Class::Float])?;
            if self.shape().last() != Some(&columns) {
                let (own, other) = (self.describe(), weight.shape_text());
                bail!(Shape, "the last axis of {own} must be as long as that of the weight, {other}");
            }
            if let Some(bias) = bias {
                let found = bias.describe();
                ensure!(bias.shape() == [outputs], Shape, "the bias must be ({outputs},), but it is {found}");
            }
            let packing = match &weight.held {
                Held::Uniform(parts) => Packing::Uniform { packed: parts.bits == Bits::Four, block: parts.block },
                // Rounding has no derivative.
                Held::Packed(it) => {
                    Packing::Packed { format: it.format, outputs, may_round: !self.is_differentiated() }
                }
            };
            let product = fast(FastForm::QuantizedLinear(packing), &[Some(self), first, second, third], composite)?;
            match bias {
                Some(bias) => product.add(bias),
                None => Ok(product),
            }
        })
    }

    /// The row of the quantized matrix `table` for each of these ids. See [`crate::Tensor::embedding_quantized`].
    ///
    /// # Errors
    /// As for [`DynTensor::embedding`].
    #[track_caller]
    pub fn embedding_quantized(&self, table: &DynQuantized) -> Result<DynTensor> {
        op("embedding_quantized", || {
            let ([_, columns], ids) = (table.matrix("the table")?, self.reshaped(&[self.numel()])?);
            let rows = match &table.held {
                Held::Uniform(parts) => parts.picked(|part| ids.embedding(part))?.dequantized()?,
                Held::Packed(packed) => packed.looked_up(&ids)?,
            };
            rows.reshaped(&self.shape().iter().copied().chain([columns]).collect::<Shape>())
        })
    }
}

impl DynQuantized {
    fn matrix(&self, role: &str) -> Result<[usize; 2]> {
        ensure!(self.shape.len() == 2, Shape, "{role} must have two axes, but its shape is {}", self.shape_text());
        Ok([self.shape[0], self.shape[1]])
    }
}

fn composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    match (*form, inputs) {
        (FastForm::QuantizedLinear(Packing::Packed { format, outputs, .. }), &[Some(x), Some(bytes), ..]) => {
            let weight = Packed { format, shape: [outputs, x.size(-1)?], bytes: bytes.clone() };
            by_panels(x, outputs, &|rows| weight.dequantized(rows))
        }
        (
            FastForm::QuantizedLinear(Packing::Uniform { packed, block }),
            &[Some(x), Some(values), Some(scales), points],
        ) => {
            let (bits, columns) = (if packed { Bits::Four } else { Bits::Eight }, x.size(-1)?);
            let (values, scales, zero_points) = (values.clone(), scales.clone(), points.cloned());
            let weight = Parts { bits, columns, block, values, scales, zero_points };
            by_panels(x, weight.rows(), &|rows| {
                weight.picked(|part| Ok(part.narrowed(0, rows.start, rows.len())))?.dequantized()
            })
        }
        _ => unreachable!("a quantized product has activations and weights"),
    }
}

fn by_panels(x: &DynTensor, rows: usize, expand: &dyn Fn(Range<usize>) -> Result<DynTensor>) -> Result<DynTensor> {
    let step = PANEL_WEIGHTS.div_ceil(x.size(-1)?);
    let products = (0..rows).step_by(step).map(|start| x.linear(&expand(start..rows.min(start + step))?, None));
    let products = products.collect::<Result<Vec<_>>>()?;
    DynTensor::cat(&products.iter().collect::<Vec<_>>(), -1)?.to_dtype(x.dtype())
}
