//! Which fast forms the CPU accepts, and how their outputs lie.

use super::{attention, rope, rows};
use crate::{
    backend::{FastForm, InputOutline, Outline, Outlines},
    base::DType,
};

pub(in super::super) fn forward(form: &FastForm, saves: bool, inputs: &[InputOutline]) -> Option<Outlines> {
    match form {
        FastForm::Rope(_) => return Some(Outlines::from_iter([rope::outline(inputs)?])),
        FastForm::NarrowAttention { .. } if saves => return None,
        _ => {}
    }
    let x = inputs[0].filter(|_| accepts(form, inputs))?;
    let mut outputs = Outlines::new();
    outputs.push(form.usual_result(inputs)?);
    match form {
        _ if !saves => {}
        FastForm::Norm { .. } => outputs.push(Outline::for_each_row(x, rows::NORM_SAVED)?),
        FastForm::CrossEntropy { .. } => outputs.push(Outline::for_each_row(x, rows::CROSS_ENTROPY_SAVED)?),
        FastForm::Attention { .. } => {
            outputs.push(Outline::for_each_row(x, attention::NORMALIZER)?);
            if x.dtype != x.dtype.accumulator() {
                outputs.push(Outline { dtype: x.dtype.accumulator(), ..outputs[0].clone() });
            }
        }
        _ => {}
    }
    Some(outputs)
}

pub(in super::super) fn backward(form: &FastForm, wanted: &[bool], inputs: &[InputOutline]) -> Option<Outlines> {
    let dtype = |_, own: DType| match form {
        FastForm::CrossEntropy { .. } | FastForm::QuantizedLinear(_) => own,
        _ => own.accumulator(),
    };
    if accepts(form, inputs) { form.usual_gradients(inputs, wanted, dtype) } else { None }
}

fn accepts(form: &FastForm, inputs: &[InputOutline]) -> bool {
    match form {
        // Rope has an outline of its own, and no backward pass.
        FastForm::Rope(_) | FastForm::MaxPool(_) => false,
        // The composite sums f64 activations in f64.
        FastForm::QuantizedLinear(_) => inputs[0].is_some_and(|x| x.dtype != DType::F64),
        _ => true,
    }
}
