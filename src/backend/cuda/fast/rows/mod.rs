//! Softmax, the norms and cross-entropy: the forms that work row by row over the last axis.

mod cross_entropy;
mod norm;
mod plan;
mod softmax;

use crate::backend::cuda::runtime::Stream;
use crate::{
    backend::{Array, FastBackward, FastForm, FastResult, Outline, fast::operand},
    base::Result,
};

/// The kernels count columns in 32 bits.
const MOST_WIDTH: usize = 1 << 30;
/// A row has one block. Above this width, a few rows are better left to the composite, which spreads each over the GPU.
const MOST_WIDTH_OF_FEW: usize = 1 << 18;

fn accepts(stream: &Stream, shape: &[usize]) -> bool {
    shape.split_last().is_some_and(|(&width, outer)| {
        let are_few = || outer.iter().product::<usize>() * 4 < stream.gpu.multiprocessors;
        width <= MOST_WIDTH_OF_FEW || (width <= MOST_WIDTH && !are_few())
    })
}

pub(super) fn forward(
    stream: &Stream,
    form: &FastForm,
    inputs: &[Option<&Array>],
    for_backward: bool,
) -> Option<Result<FastResult>> {
    let x = operand(inputs, 0).filter(|x| accepts(stream, x.shape()))?;
    Some(match *form {
        FastForm::Softmax { log } => softmax::forward(stream, x, log),
        FastForm::Norm { centred, eps } => {
            norm::forward(stream, x, [operand(inputs, 1), operand(inputs, 2)], centred, eps, for_backward)
        }
        FastForm::CrossEntropy { ignored_label } => {
            cross_entropy::forward(stream, x, operand(inputs, 1)?, ignored_label, for_backward)
        }
        _ => return None,
    })
}

/// This follows a forward pass that was accepted.
pub(super) fn backward(stream: &Stream, form: &FastForm, pass: FastBackward) -> Option<Result<Vec<Option<Array>>>> {
    let (saved, input) = (pass.saved.first()?, |position| operand(pass.inputs, position));
    Some(match *form {
        FastForm::Softmax { log } => softmax::backward(stream, saved, pass.gradient, log).map(|x| vec![Some(x)]),
        FastForm::Norm { centred, .. } => norm::backward(stream, input(0)?, saved, pass, centred),
        FastForm::CrossEntropy { ignored_label } => {
            cross_entropy::backward(stream, input(0)?, input(1)?, ignored_label, saved, pass.gradient)
                .map(|of_logits| vec![Some(of_logits), None])
        }
        _ => return None,
    })
}

pub(super) fn outline(stream: &Stream, form: &FastForm, inputs: &[Option<Outline>]) -> Option<Outline> {
    form.usual_result(inputs).filter(|_| inputs[0].as_ref().is_some_and(|x| accepts(stream, &x.layout.shape)))
}

pub(super) fn outline_gradients(
    form: &FastForm,
    inputs: &[Option<Outline>],
    gradient: &Outline,
    wanted: &[bool],
) -> Option<Vec<Outline>> {
    let dtype = inputs.first().and_then(Option::as_ref).unwrap_or(gradient).dtype;
    form.usual_gradients(inputs, gradient, wanted, dtype)
}
