//! What can be done with quantized weights without expanding them all.

use super::{Bits, DynQuantized, parts::Parts};
use crate::{
    backend::FastForm,
    base::{Class, Result, Shape, bail, ensure},
    raw::{DynTensor, fast, op},
};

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
            let Parts { bits, columns, block, values, scales, zero_points } = weight.matrix("the weight")?;
            self.require("the activations", &[Class::Float])?;
            self.require_device_of(values)?;
            let outputs = weight.shape()[0];
            let Some((_, lead)) = self.shape().split_last().filter(|(last, _)| *last == columns) else {
                let (own, other) = (self.describe(), weight.shape_text());
                bail!(Shape, "the last axis of {own} must be as long as that of the weight, {other}");
            };
            if let Some(bias) = bias {
                let found = bias.describe();
                ensure!(bias.shape() == [outputs], Shape, "the bias must be ({outputs},), but it is {found}");
            }
            let rows = self.reshaped(&[self.numel() / columns, *columns])?;
            let form = FastForm::QuantizedLinear { packed: *bits == Bits::Four, block: *block };
            let product = fast(form, &[Some(&rows), Some(values), Some(scales), zero_points.as_ref()], composite)?;
            let product = product.reshaped(&lead.iter().copied().chain([outputs]).collect::<Shape>())?;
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
            let (table, ids) = (table.matrix("the table")?, self.reshaped(&[self.numel()])?);
            let rows = table.picked(|part| ids.embedding(part))?.dequantized()?;
            rows.reshaped(&self.shape().iter().copied().chain([table.columns]).collect::<Shape>())
        })
    }
}

impl DynQuantized {
    fn matrix(&self, role: &str) -> Result<&Parts> {
        ensure!(self.shape.len() == 2, Shape, "{role} must have two axes, but its shape is {}", self.shape_text());
        Ok(&self.parts)
    }
}

fn composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::QuantizedLinear { packed, block }, &[Some(x), Some(values), Some(scales), zero_points]) =
        (form, inputs)
    else {
        unreachable!("a quantized product has activations, values and scales")
    };
    let (bits, columns) = (if packed { Bits::Four } else { Bits::Eight }, x.shape()[1]);
    let weight = Parts {
        bits,
        columns,
        block,
        values: values.clone(),
        scales: scales.clone(),
        zero_points: zero_points.cloned(),
    };
    let step = PANEL_WEIGHTS.div_ceil(columns);
    let products = (0..weight.rows()).step_by(step).map(|start| {
        let panel = weight.picked(|part| Ok(part.narrowed(0, start, step.min(weight.rows() - start))))?;
        x.linear(&panel.dequantized()?, None)
    });
    let products = products.collect::<Result<Vec<_>>>()?;
    DynTensor::cat(&products.iter().collect::<Vec<_>>(), 1)?.to_dtype(x.dtype())
}
