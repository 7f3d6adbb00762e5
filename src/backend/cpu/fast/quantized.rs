//! Products with quantized weights, on kernels that take contiguous operands and sum in f32.

use crate::{
    backend::{
        Array, Input, Packing,
        cpu::{contiguous_as, out_of_memory, through},
        fast::{operand, operands},
    },
    base::{DType, Result},
};
use dimwise_kernels::{
    packed::{Format, Packed},
    quantized::Weights,
};

#[derive(Clone, Copy)]
pub(super) enum Pass {
    Forward,
    /// From the gradient of the result to that of the activations.
    Backward,
}

pub(super) struct Call<'a> {
    pub packing: Packing,
    pub inputs: &'a [Input<'a>],
}

impl Call<'_> {
    pub fn product(&self, left: &Array, pass: Pass, output: &mut Array) -> Result<()> {
        let ([x, values], left) = (operands(self.inputs), contiguous_as(left, DType::F32)?);
        let (columns, values, left) =
            (x.shape()[x.shape().len() - 1], contiguous_as(values, DType::U8)?, left.as_slice());
        match self.packing {
            Packing::Packed { format, outputs, may_round } => {
                let weights = Packed::new(format, [outputs, columns], values.as_slice());
                through(DType::F32, output, |output| match pass {
                    Pass::Forward => weights.linear(left, may_round, output.as_mut_slice()),
                    Pass::Backward => weights.input_gradient(left, output.as_mut_slice()),
                })
            }
            Packing::Uniform { packed, block } => {
                let scales = contiguous_as(self.inputs[2].expect_array(), DType::F32)?;
                let zero_points = operand(self.inputs, 3).map(|it| contiguous_as(it, DType::U8)).transpose()?;
                let weights = Weights {
                    shape: [values.shape()[0], columns],
                    packed,
                    block,
                    values: values.as_slice(),
                    scales: scales.as_slice(),
                    zero_points: zero_points.as_deref().map(Array::as_slice),
                };
                through(DType::F32, output, |output| match pass {
                    Pass::Forward => weights.linear(left, output.as_mut_slice()),
                    Pass::Backward => weights.input_gradient(left, output.as_mut_slice()),
                })
            }
        }
    }
}

pub(super) fn rows(format: Format, shape: [usize; 2], [rows, bytes]: [&Array; 2], output: &mut Array) -> Result<()> {
    let (weights, rows) = (Packed::new(format, shape, bytes.as_slice()), contiguous_as(rows, DType::I64)?);
    weights.rows(rows.as_slice(), output.as_mut_slice()).map_err(out_of_memory)
}
