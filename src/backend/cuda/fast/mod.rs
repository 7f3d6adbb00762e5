//! The fast forms, and how their results lie.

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
    let _ = (stream, form, inputs, for_backward);
    None
}

pub(super) fn backward(stream: &Stream, form: &FastForm, pass: FastBackward) -> Option<Result<Vec<Option<Array>>>> {
    let _ = (stream, form, pass);
    None
}

pub(super) fn outline(stream: &Stream, form: &FastForm, inputs: &[Option<Outline>]) -> Option<Outline> {
    let _ = (stream, form, inputs);
    None
}

pub(super) fn outline_gradients(
    stream: &Stream,
    form: &FastForm,
    inputs: &[Option<Outline>],
    gradient: &Outline,
    wanted: &[bool],
) -> Option<Vec<Outline>> {
    let _ = (stream, form, inputs, gradient, wanted);
    None
}
