//! The fast forms, and how their results lie.

mod attention;
mod conv;
mod max_pool;
mod quantized;
mod rope;
mod rows;

use super::runtime::Stream;
use crate::{
    backend::{Array, FastBackward, FastForm, FastResult, Outline},
    base::{DType, Result},
};

pub(super) fn forward(
    stream: &Stream,
    form: &FastForm,
    inputs: &[Option<&Array>],
    for_backward: bool,
) -> Option<Result<FastResult>> {
    match form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => {
            rows::forward(stream, form, inputs, for_backward)
        }
        FastForm::Rope(rotation) => rope::forward(stream, *rotation, inputs),
        FastForm::MaxPool(geometry) => {
            let x = inputs[0].filter(|x| max_pool::accepts(geometry, x.shape()))?;
            Some(max_pool::forward(stream, geometry, x, for_backward))
        }
        &FastForm::Attention { scale, causal } => {
            Some(attention::Call::new(stream, scale, causal, inputs)?.forward(for_backward))
        }
        &FastForm::Conv(geometry) => Some(conv::forward(stream, geometry, inputs)),
        &FastForm::QuantizedLinear { packed, block } if quantized::accepts(inputs[0]?.dtype) => {
            Some(quantized::forward(stream, packed, block, inputs))
        }
        _ => None,
    }
}

pub(super) fn backward(stream: &Stream, form: &FastForm, pass: FastBackward) -> Option<Result<Vec<Option<Array>>>> {
    match form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => {
            rows::backward(stream, form, pass)
        }
        FastForm::MaxPool(geometry) => {
            Some(max_pool::backward(stream, geometry, pass.inputs[0]?, pass).map(|of_x| vec![Some(of_x)]))
        }
        &FastForm::Attention { scale, causal } => {
            attention::Call::new(stream, scale, causal, pass.inputs)?.backward(pass)
        }
        &FastForm::Conv(geometry) => Some(conv::backward(stream, geometry, pass)),
        &FastForm::QuantizedLinear { packed, block } if quantized::accepts(pass.gradient.dtype) => {
            Some(quantized::backward(stream, packed, block, pass.inputs, pass.gradient))
        }
        _ => None,
    }
}

pub(super) fn outline(stream: &Stream, form: &FastForm, inputs: &[Option<Outline>]) -> Option<Outline> {
    match form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => {
            rows::outline(stream, form, inputs)
        }
        FastForm::MaxPool(geometry) if max_pool::accepts(geometry, &inputs[0].as_ref()?.layout.shape) => {
            form.usual_result(inputs)
        }
        FastForm::Attention { .. } if attention::Plan::accepts(stream, inputs) => form.usual_result(inputs),
        FastForm::Conv(_) => form.usual_result(inputs),
        FastForm::QuantizedLinear { .. } if quantized::accepts(inputs[0].as_ref()?.dtype) => form.usual_result(inputs),
        _ => None,
    }
}

pub(super) fn outline_gradients(
    stream: &Stream,
    form: &FastForm,
    inputs: &[Option<Outline>],
    gradient: &Outline,
    wanted: &[bool],
) -> Option<Vec<Outline>> {
    match form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => {
            rows::outline_gradients(form, inputs, gradient, wanted)
        }
        FastForm::MaxPool(_) => form.usual_gradients(inputs, gradient, wanted, gradient.dtype),
        FastForm::Attention { .. } if attention::Plan::accepts(stream, inputs) => {
            form.usual_gradients(inputs, gradient, wanted, gradient.dtype)
        }
        FastForm::Conv(_) => conv::outline_gradients(inputs, wanted),
        FastForm::QuantizedLinear { .. } if quantized::accepts(gradient.dtype) => {
            form.usual_gradients(inputs, gradient, wanted, DType::F32)
        }
        _ => None,
    }
}
