//! Gradients of reductions and scans. None divides by an operand, so zeros are exact at every order.

use super::Step;
use crate::{
    backend::{Array, Reduction, Scan},
    base::{PerAxis, Result, Shape},
    ir::{Sym, composite},
    raw::{DynTensor, Elementwise, map},
};

pub(super) fn sum(step: &mut Step) -> Result<()> {
    let gradient = step.gradient();
    step.give(0, |input| gradient.in_precision(input.dtype.into())?.expanded(&input.shape))
}

pub(super) fn reduce(step: &mut Step, reduction: Reduction, input: &DynTensor, result: Array) -> Result<()> {
    let (gradient, result) = (step.gradient(), step.node.result(0, result));
    let axes = DynTensor::stretched_axes(result.shape(), input.shape());
    step.give(0, |_| {
        if reduction == Reduction::Prod {
            return product_of_others(input, &axes)?.mul(gradient);
        }
        // Equal extremes share the gradient evenly.
        let (input, result) = (input.detach(), result.detach());
        let ones = composite!(Float, |x, extreme| is_extreme(x, extreme).select(1.0, 0.0));
        let operands = &mut [(&input).into(), (&result).into()];
        let ties =
            Elementwise::new(ones, operands)?.storing(input.dtype().accumulator()).reduce(Reduction::Sum, &axes)?;
        let share = composite!(Float, |x, extreme, share| is_extreme(x, extreme).select(share, 0.0));
        map(share, [input.into(), result.into(), gradient.div(ties)?.into()])
    })
}

/// Whether `x` is what a maximum or minimum picked. Where there is a NaN, it picked that.
pub(super) fn is_extreme<'g>(x: Sym<'g>, extreme: Sym<'g>) -> Sym<'g> {
    x.eq(extreme) | x.ne(x)
}

/// For each element, the product of the others over `axes`.
fn product_of_others(x: &DynTensor, axes: &[usize]) -> Result<DynTensor> {
    let order: PerAxis<usize> = (0..x.rank()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
    let moved = x.in_precision(x.dtype().accumulator())?.permuted(&order);
    let (kept, reduced) = moved.shape().split_at(x.rank() - axes.len());
    let rows = moved.reshaped(&[kept.iter().product(), reduced.iter().product()])?;
    let before = shifted(&rows.scanned(Scan::Prod, 1)?, 1, 1, 1.0)?;
    let after = shifted(&rows.flipped(1).scanned(Scan::Prod, 1)?, 1, 1, 1.0)?.flipped(1);
    Ok(before.mul(after)?.reshaped(moved.shape())?.unpermuted(&order))
}

pub(super) fn running_sum(step: &mut Step, axis: usize) -> Result<()> {
    let gradient = step.gradient();
    step.give(0, |_| Ok(gradient.flipped(axis).scanned(Scan::Sum, axis)?.flipped(axis)))
}

/// Element `i` reaches total `j` through total `i`, and each total reaches the next by a factor of its own.
pub(super) fn scan(step: &mut Step, scan: Scan, axis: usize, input: &DynTensor, result: Array) -> Result<()> {
    let wide = input.dtype().accumulator();
    let (gradient, totals) = (step.gradient().in_precision(wide)?, step.node.result(0, result).in_precision(wide)?);
    let input = input.in_precision(wide)?;
    step.give(0, |_| {
        let (into_total, onward) = if scan == Scan::Prod {
            (shifted(&totals, axis, 1, 1.0)?, input)
        } else {
            let share = composite!(Float, |part, total| {
                let is_empty = total.eq(f64::NEG_INFINITY);
                is_empty.select(0.0, is_empty.select(0.0, part - total).exp())
            });
            let previous = shifted(&totals, axis, 1, f64::NEG_INFINITY)?;
            (map(share, [input.into(), (&totals).into()])?, map(share, [previous.into(), totals.into()])?)
        };
        let factors = shifted(&onward.flipped(axis), axis, 1, 0.0)?;
        linear_recurrence(gradient.flipped(axis), factors, axis)?.flipped(axis).mul(into_total)
    })
}

/// `s[i] = terms[i] + factors[i] * s[i - 1]` along `axis`, by doubling the reach of each element until it spans the axis.
fn linear_recurrence(mut terms: DynTensor, mut factors: DynTensor, axis: usize) -> Result<DynTensor> {
    let mut reach = 1;
    while reach < terms.shape()[axis] {
        let earlier = shifted(&terms, axis, reach, 0.0)?;
        terms =
            map(composite!(Float, |s, a, earlier| s + a * earlier), [terms.into(), (&factors).into(), earlier.into()])?;
        factors = factors.mul(shifted(&factors, axis, reach, 0.0)?)?;
        reach *= 2;
    }
    Ok(terms)
}

/// `x` moved `by` places towards the end of `axis`, with `fill` coming in at the front.
fn shifted(x: &DynTensor, axis: usize, by: usize, fill: f64) -> Result<DynTensor> {
    let size = x.shape()[axis];
    let mut front = Shape::from_slice(x.shape());
    front[axis] = by.min(size);
    DynTensor::joined(&[&x.constant(&front, fill)?, &x.narrowed(axis, 0, size - front[axis])], axis)
}
