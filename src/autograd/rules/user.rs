//! Gradients that come from a user's code.

use super::Step;
use crate::{
    autograd::custom,
    backend::Array,
    base::{Error, Result, error},
    raw::{DynTensor, tape::UserRule},
};

pub(super) fn custom(step: &mut Step, rule: &UserRule, inputs: &[DynTensor], results: Vec<Array>) -> Result<()> {
    let outputs: Vec<_> =
        results.into_iter().enumerate().map(|(output, array)| step.node.result(output, array)).collect();
    let seed =
        |(output, seed): (&DynTensor, &mut Option<DynTensor>)| seed.take().map_or_else(|| output.zeros_like(), Ok);
    let seeds = outputs.iter().zip(&mut step.gradients).map(seed).collect::<Result<Vec<_>>>()?;
    let gradients = custom::backward(rule, inputs, &outputs, &seeds)?;
    gradients.into_iter().enumerate().try_for_each(|(input, gradient)| step.give(input, |_| Ok(gradient)))
}

pub(super) fn underivable(name: &str) -> Error {
    error!(
        Autograd,
        "the custom op `{name}` has no second derivative, which forward mode needs too. If its backward pass is made of \
         tensor ops alone, set `BACKWARD_IS_DIFFERENTIABLE`."
    )
}
