//! The fast forms that the CPU has kernels for. It declines the others.

mod attention;
mod conv;
pub(super) mod outline;
mod quantized;
mod rows;

use crate::{
    backend::{Array, FastBackward, FastForm, FastResult},
    base::Result,
};

pub(super) fn forward(form: &FastForm, inputs: &[Option<&Array>], for_backward: bool) -> Option<Result<FastResult>> {
    match *form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => {
            rows::forward(form, inputs, for_backward)
        }
        FastForm::Attention { scale, causal } => Some(attention::Call { scale, causal, inputs }.forward(for_backward)),
        FastForm::Rope(_) | FastForm::MaxPool(_) => None,
        FastForm::Conv(geometry) => Some(conv::forward(geometry, inputs)),
        FastForm::QuantizedLinear { packed, block } => {
            quantized::Call::new(packed, block, inputs).map(|call| call.forward())
        }
    }
}

pub(super) fn backward(form: &FastForm, pass: FastBackward) -> Option<Result<Vec<Option<Array>>>> {
    match *form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => rows::backward(form, pass),
        FastForm::Attention { scale, causal } => attention::Call { scale, causal, inputs: pass.inputs }.backward(pass),
        FastForm::Rope(_) | FastForm::MaxPool(_) => None,
        FastForm::Conv(geometry) => Some(conv::backward(geometry, pass)),
        FastForm::QuantizedLinear { packed, block } => {
            quantized::Call::new(packed, block, pass.inputs).map(|call| call.backward(pass.gradient))
        }
    }
}
