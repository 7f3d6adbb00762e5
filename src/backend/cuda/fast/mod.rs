//! The fast forms, and how their results lie.

mod attention;
mod conv;
mod max_pool;
mod packed;
mod quantized;
mod rope;
mod rows;

use super::runtime::Stream;
use crate::{
    backend::{Array, FastBackward, FastForm, Input, InputOutline, Outline, Outlines, fast::operands},
    base::{DType, Result},
};
use packed::Packed;
use rows::{cross_entropy, norm, softmax};

pub(super) fn outline(stream: &Stream, form: &FastForm, saves: bool, inputs: &[InputOutline]) -> Option<Outlines> {
    let x = inputs[0]?;
    let is_accepted = match form {
        FastForm::Softmax { .. } | FastForm::Norm { .. } | FastForm::CrossEntropy { .. } => {
            rows::accepts(stream, &x.layout.shape)
        }
        FastForm::Rope(rotation) => return Some(Outlines::from_iter([rope::outline(*rotation, inputs)?])),
        FastForm::MaxPool(geometry) => max_pool::accepts(geometry, &x.layout.shape),
        FastForm::Attention { .. } => attention::Plan::accepts(stream, inputs),
        FastForm::NarrowAttention { .. } => false,
        FastForm::Conv(_) | FastForm::PackedRows { .. } => true,
        FastForm::QuantizedLinear(_) => quantized::accepts(x.dtype),
    };
    let mut outputs = Outlines::new();
    outputs.push(is_accepted.then(|| form.usual_result(inputs))??);
    match form {
        _ if !saves => {}
        FastForm::Norm { .. } => outputs.push(Outline::for_each_row(x, norm::SAVED)?),
        FastForm::CrossEntropy { .. } => outputs.push(Outline::for_each_row(x, cross_entropy::SAVED)?),
        FastForm::Attention { .. } => outputs.push(Outline::for_each_row(x, attention::SAVED)?),
        FastForm::MaxPool(geometry) => {
            outputs.push(Outline { dtype: max_pool::tap_type(geometry), ..outputs[0].clone() })
        }
        _ => {}
    }
    Some(outputs)
}

/// The forward pass was accepted, so the sizes are within the kernels' reach.
pub(super) fn outline_gradients(form: &FastForm, wanted: &[bool], inputs: &[InputOutline]) -> Option<Outlines> {
    // A sum over the batch or over panels stays as wide as it was summed.
    let dtype = |position, own: DType| match (form, position) {
        (FastForm::Conv(_), 1..) | (FastForm::QuantizedLinear(_), _) => own.accumulator(),
        _ => own,
    };
    if matches!(form, FastForm::Rope(_)) { None } else { form.usual_gradients(inputs, wanted, dtype) }
}

pub(super) fn forward(stream: &Stream, form: &FastForm, inputs: &[Input], outputs: &[&Array]) -> Result<()> {
    let (x, output, saved) = (inputs[0].expect_array(), outputs[0], outputs.get(1).copied());
    match *form {
        FastForm::Softmax { log } => softmax::forward(stream, x, log, output),
        FastForm::Norm { centred, eps } => norm::forward(stream, inputs, centred, eps, output, saved),
        FastForm::CrossEntropy { ignored_label } => {
            cross_entropy::forward(stream, operands(inputs), ignored_label, output, saved)
        }
        FastForm::Rope(rotation) => rope::forward(stream, rotation, operands(inputs), output),
        FastForm::MaxPool(ref geometry) => max_pool::forward(stream, geometry, x, output, saved),
        FastForm::Attention { scale, causal } => {
            attention::Call::new(stream, scale, causal, inputs).forward(output, saved)
        }
        FastForm::NarrowAttention { .. } => unreachable!("{form:?} was declined"),
        FastForm::Conv(geometry) => conv::forward(stream, geometry, inputs, output),
        FastForm::QuantizedLinear(packing) => quantized::forward(stream, packing, inputs, output),
        FastForm::PackedRows { format, shape } => {
            Packed { stream, format, shape, bytes: inputs[1].expect_array() }.pick(x, output)
        }
    }
}

pub(super) fn backward(
    stream: &Stream,
    form: &FastForm,
    wanted: &[bool],
    inputs: &[Input],
    outputs: &[&Array],
) -> Result<()> {
    let (pass, gradients) = FastBackward::of(wanted, inputs, outputs.iter().copied());
    match (*form, gradients) {
        (FastForm::Softmax { log }, [Some(of_x), ..]) => softmax::backward(stream, pass, log, of_x),
        (FastForm::Norm { centred, .. }, _) => norm::backward(stream, pass, centred, gradients),
        (FastForm::CrossEntropy { ignored_label }, [Some(of_logits), ..]) => {
            cross_entropy::backward(stream, pass, ignored_label, of_logits)
        }
        (FastForm::MaxPool(ref geometry), [Some(of_x), ..]) => max_pool::backward(stream, geometry, pass, of_x),
        (FastForm::Attention { scale, causal }, _) => {
            attention::Call::new(stream, scale, causal, pass.inputs).backward(pass, gradients)
        }
        (FastForm::Conv(geometry), _) => conv::backward(stream, geometry, pass, gradients),
        (FastForm::QuantizedLinear(packing), [Some(of_x), ..]) => quantized::backward(stream, packing, pass, of_x),
        _ => unreachable!("these gradients of {form:?} were declined"),
    }
}
