//! How the results of the fast forms will lie in memory, worked out without running them.

use crate::{
    backend::{FastForm, Outline},
    base::DType,
};

pub(in super::super) fn result(form: &FastForm, inputs: &[Option<Outline>]) -> Option<Outline> {
    let result = form.usual_result(inputs)?;
    match form {
        FastForm::MaxPool(_) => None,
        FastForm::QuantizedLinear { .. } if result.dtype == DType::F64 => None,
        _ => Some(result),
    }
}

pub(in super::super) fn gradients(
    form: &FastForm,
    inputs: &[Option<Outline>],
    gradient: &Outline,
    wanted: &[bool],
) -> Option<Vec<Outline>> {
    let dtype = match form {
        FastForm::CrossEntropy { .. } => inputs.first()?.as_ref()?.dtype,
        FastForm::QuantizedLinear { .. } => result(form, inputs)?.dtype,
        _ => gradient.dtype.accumulator(),
    };
    form.usual_gradients(inputs, gradient, wanted, dtype)
}
