//! Gradients of the fast forms. A device's backward kernel runs only when no further derivative is wanted.

use super::Step;
use crate::{
    autograd::backward::gradients_of,
    backend::{Array, FastForm, Input, Kernel, Reduction, Rotation},
    base::Result,
    ir::composite,
    raw::{DynTensor, FastComposite, Outputs, fast, map, offer, with_grad_mode},
};
use smallvec::SmallVec;

pub(super) fn softmax(step: &mut Step, log: bool, result: Array) -> Result<()> {
    let gradient = step.gradient();
    if by_device(step, &FastForm::Softmax { log }, &[None], std::slice::from_ref(&result), &gradient)? {
        return Ok(());
    }
    let result = step.node.result(0, result);
    let (last, wide) = ([result.rank() - 1], result.dtype().accumulator());
    step.give(0, |_| {
        let weighted = if log { gradient.clone() } else { gradient.in_precision(wide)?.mul(&result)? };
        let total = weighted.reduced_as(Reduction::Sum, &last, wide)?;
        let rule = if log {
            composite!(Float, |g, y, total| g - y.exp() * total)
        } else {
            composite!(Float, |g, y, total| (g - total) * y)
        };
        map(rule, [gradient.into(), result.into(), total.into()])
    })
}

pub(super) fn rope(
    step: &mut Step,
    rotation: Rotation,
    composite: FastComposite,
    [cos, sin]: &[DynTensor; 2],
) -> Result<()> {
    let (gradient, back) = (step.gradient(), Rotation { backwards: !rotation.backwards, ..rotation });
    step.give(0, |_| fast(FastForm::Rope(back), &[Some(&gradient), Some(cos), Some(sin)], composite))
}

pub(super) fn form(
    step: &mut Step,
    form: &FastForm,
    composite: FastComposite,
    inputs: &[Option<DynTensor>],
    saved: &[Array],
) -> Result<()> {
    let gradient = step.gradient();
    let arrays: SmallVec<[_; 4]> = inputs.iter().map(|input| input.as_ref().map(DynTensor::array)).collect();
    if by_device(step, form, &arrays, saved, &gradient)? {
        return Ok(());
    }

    // Each operand gets a node of its own, since one tensor may be two of them, or be made from another.
    let wanted: Vec<usize> = (0..inputs.len()).filter(|&input| step.wanted(input).is_some()).collect();
    let options = step.inner_options();
    let gradients = with_grad_mode(true, || {
        let aliases: Vec<_> = inputs.iter().map(|input| input.as_ref().map(DynTensor::alias)).collect();
        let aliases: Vec<_> = aliases.iter().map(Option::as_ref).collect();
        let targets: Vec<_> = wanted.iter().filter_map(|&input| aliases[input]).collect();
        gradients_of(&[(&composite(form, &aliases)?, &gradient)], &targets, options)
    })?;
    wanted.into_iter().zip(gradients).try_for_each(|(input, gradient)| step.give(input, |_| Ok(gradient)))
}

/// Whether the device delivered the gradients.
fn by_device(
    step: &mut Step,
    form: &FastForm,
    inputs: &[Option<&Array>],
    saved: &[Array],
    gradient: &DynTensor,
) -> Result<bool> {
    if step.is_recorded() || gradient.fault().is_some() {
        return Ok(false);
    }
    let wanted: SmallVec<[bool; 4]> = (0..inputs.len()).map(|input| step.wanted(input).is_some()).collect();
    if !wanted.contains(&true) {
        return Ok(true);
    }
    let (mut arrays, mut gradients) = (SmallVec::<[_; 8]>::new(), Outputs::new());
    inputs.iter().for_each(|&input| arrays.push(Input::from(input)));
    [gradient.array()].into_iter().chain(saved).for_each(|array| arrays.push(Input::Array(array)));
    let kernel = Kernel::FastBackward { form: *form, wanted: SmallVec::from_slice(&wanted) };
    if !offer(gradient.device(), &kernel, &arrays, &mut gradients)? || gradients[0].buffer.fault().is_some() {
        return Ok(false);
    }
    for (input, array) in (0..wanted.len()).filter(|&input| wanted[input]).zip(gradients.drain(..)) {
        step.give(input, |_| Ok(DynTensor::new(array, gradient.device().clone())))?;
    }
    Ok(true)
}
