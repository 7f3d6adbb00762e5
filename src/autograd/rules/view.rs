//! Gradients of the ops that only move elements.

use super::Step;
use crate::{
    backend::Combine,
    base::{Layout, Result},
    ir::composite,
    raw::{Elementwise, Operand, Write},
};

pub(super) fn identity(step: &mut Step) -> Result<()> {
    let gradient = step.gradient();
    step.give(0, |_| Ok(gradient))
}

pub(super) fn reshape(step: &mut Step) -> Result<()> {
    let gradient = step.gradient();
    step.give(0, move |input| gradient.reshaped(&input.shape))
}

pub(super) fn permute(step: &mut Step, order: &[usize]) -> Result<()> {
    let gradient = step.gradient().unpermuted(order);
    step.give(0, |_| Ok(gradient))
}

pub(super) fn window(step: &mut Step, window: &Layout) -> Result<()> {
    let gradient = step.gradient();
    step.add_in_place(0, |mut total| {
        if !window.may_overlap() {
            total.write_window(window, Write::Add, gradient.into())?;
            return Ok(total);
        }
        let positions = &mut [Operand::iota(window)];
        let positions =
            Elementwise::over(&window.shape, total.device(), composite!(Int, |i: Int| i), positions)?.run()?;
        let (shape, flat) = (total.layout().shape.clone(), total.reshaped(&[total.numel()])?);
        drop(total);
        let (positions, gradient) = (positions.reshaped(&[window.numel()])?, gradient.reshaped(&[window.numel()])?);
        flat.scattered(Combine::Add, 0, &positions, false, &gradient)?.reshaped(&shape)
    })
}

pub(super) fn write(step: &mut Step, window: &Layout, write: Write) -> Result<()> {
    let mut gradient = step.gradient().row_major()?;
    // A view would share the buffer, and a chain of writes would then copy the whole gradient at each link.
    step.give(1, |_| gradient.windowed(window)?.copied(gradient.dtype()))?;
    step.give(0, |_| {
        if write == Write::Replace {
            gradient.write_window(window, Write::Replace, 0.0.into())?;
        }
        Ok(gradient)
    })
}

pub(super) fn cat(step: &mut Step, axis: usize, sizes: &[usize]) -> Result<()> {
    let gradient = step.gradient();
    let mut start = 0;
    for (part, &size) in sizes.iter().enumerate() {
        step.give(part, |_| Ok(gradient.narrowed(axis, start, size)))?;
        start += size;
    }
    Ok(())
}
