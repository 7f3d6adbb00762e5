//! The fast forms, and how their results lie.

mod attention;
mod rows;

use super::runtime::Stream;
use crate::{
    backend::{Array, FastBackward, FastForm, FastResult, Outline},
    base::Result,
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
        &FastForm::Attention { scale, causal } => {
            Some(attention::Call::new(stream, scale, causal, inputs)?.forward(for_backward))
        }
        _ => None,
    }
}

pub(super) fn backward(stream: &Stream, form: &FastForm, pass: FastBackward) -> Option<Result<Vec<Option<Array>>>> {
    match form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => {
            rows::backward(stream, form, pass)
        }
        &FastForm::Attention { scale, causal } => {
            attention::Call::new(stream, scale, causal, pass.inputs)?.backward(pass)
        }
        _ => None,
    }
}

pub(super) fn outline(stream: &Stream, form: &FastForm, inputs: &[Option<Outline>]) -> Option<Outline> {
    match form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => {
            rows::outline(stream, form, inputs)
        }
        FastForm::Attention { .. } if attention::Plan::accepts(stream, inputs) => form.usual_result(inputs),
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
        FastForm::Attention { .. } if attention::Plan::accepts(stream, inputs) => {
            form.usual_gradients(inputs, gradient, wanted, gradient.dtype)
        }
        _ => None,
    }
}
