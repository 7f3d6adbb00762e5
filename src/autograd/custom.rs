//! Ops whose gradient a user gives.

use super::region::{Function, call_user};
use crate::{
    base::{Result, bail, ensure},
    raw::{
        DynTensor, is_grad_enabled,
        tape::{Op, Recording, UserRule},
    },
};
use std::sync::Arc;

/// Runs `forward` off the tape, and records it as one node with `rule` as its gradient.
pub(crate) fn apply(inputs: &[DynTensor], forward: Function, rule: UserRule) -> Result<Vec<DynTensor>> {
    // Recording stays on, so that a tracked tensor which came in by another way shows instead of being cut off.
    let detached: Vec<_> = inputs.iter().map(DynTensor::detach).collect();
    let outputs = call_user(is_grad_enabled(), || forward(&detached))?;
    ensure!(
        !(is_grad_enabled() && outputs.iter().any(DynTensor::is_tracked)),
        Autograd,
        "the forward pass used a tracked tensor that is not one of its inputs, so that would get no gradient. \
         Pass it as an input, or detach it."
    );
    let mut outputs: Vec<_> = outputs.iter().map(DynTensor::detach).collect();
    if let Some(recording) = Recording::of(inputs.iter().map(Some)) {
        let results = outputs.iter().map(|output| output.array().clone()).collect();
        recording.finish(Op::Custom { rule: Arc::new(rule), inputs: inputs.to_vec(), results }, &mut outputs);
    }
    Ok(outputs)
}

/// The gradients of the inputs, which have been checked against them.
pub(super) fn backward(
    rule: &UserRule,
    inputs: &[DynTensor],
    outputs: &[DynTensor],
    seeds: &[DynTensor],
) -> Result<Vec<DynTensor>> {
    let name = rule.name;
    let mut gradients =
        call_user(is_grad_enabled() && rule.is_differentiable, || (rule.backward)(inputs, outputs, seeds))?;
    let (given, wanted) = (gradients.len(), inputs.len());
    ensure!(given == wanted, Autograd, "the backward pass of `{name}` gave {given} gradients for {wanted} inputs");
    for (number, (input, gradient)) in (1..).zip(inputs.iter().zip(&gradients)) {
        ensure!(
            gradient.dtype().is_float() || !input.dtype().is_float(),
            Autograd,
            "the backward pass of `{name}` gave {} values as the gradient of input {number}, which is Float",
            gradient.class()
        );
        if gradient.shape() != input.shape() {
            let (own, given) = (input.describe(), gradient.describe());
            bail!(
                Autograd,
                "the backward pass of `{name}` gave a gradient of {given} for input {number}, which is {own}"
            );
        }
    }
    let operands = inputs.iter().chain(outputs).chain(seeds).map(Some);
    if let Some(recording) = Recording::of(operands).filter(|_| !rule.is_differentiable) {
        gradients = gradients.iter().map(DynTensor::detach).collect();
        recording.finish(Op::Underivable { name }, &mut gradients);
    }
    Ok(gradients)
}
