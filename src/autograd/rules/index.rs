//! Gradients of gathering and scattering.

use super::{Step, reduce::is_extreme};
use crate::{
    backend::{Array, Combine},
    base::Result,
    ir::composite,
    raw::{DynTensor, map, tape::SavedIndex},
};

impl SavedIndex {
    fn read(&self, table: &DynTensor) -> Result<DynTensor> {
        table.gathered(self.axis, &self.index, self.wraps)
    }

    fn combine(&self, table: DynTensor, combine: Combine, values: &DynTensor) -> Result<DynTensor> {
        table.scattered(combine, self.axis, &self.index, self.wraps, values)
    }
}

pub(super) fn gather(step: &mut Step, at: &SavedIndex) -> Result<()> {
    let gradient = step.gradient();
    step.add_in_place(0, |total| at.combine(total, Combine::Add, &gradient))
}

pub(super) fn scatter(
    step: &mut Step,
    combine: Combine,
    at: &SavedIndex,
    saved: Option<(DynTensor, DynTensor, Array)>,
) -> Result<()> {
    let gradient = step.gradient();
    let Some((table, values, result)) = saved else {
        step.give(1, |_| at.read(&gradient))?;
        return step.give(0, |_| match combine {
            Combine::Replace => {
                let zero = gradient.constant(&[], 0.0)?;
                at.combine(gradient, combine, &zero)
            }
            _ => Ok(gradient),
        });
    };
    if combine == Combine::Mul {
        return product(step, at, &gradient, &table, &values);
    }

    // Equal extremes share the gradient evenly.
    let (result, wide) = (step.node.result(0, result).detach(), table.dtype().accumulator());
    let won = |x: &DynTensor, extreme: DynTensor| {
        map(composite!(Float, |x, extreme| is_extreme(x, extreme)), [x.detach().into(), extreme.into()])
    };
    let (table_won, values_won) = (won(&table, result.clone())?, won(&values, at.read(&result)?)?);
    let share = gradient.div(at.combine(table_won.cast(wide)?, Combine::Add, &values_won.cast(wide)?)?)?;
    let masked = composite!(Float, |won: Bool, share| won.select(share, 0.0));
    step.give(1, |_| map(masked, [values_won.into(), at.read(&share)?.into()]))?;
    step.give(0, |_| map(masked, [table_won.into(), share.into()]))
}

/// The product of a value's partners is that of the non-zero ones, times the one zero among them if there is just one.
/// Keeping that zero as a tracked factor makes the second derivative right too.
fn product(
    step: &mut Step,
    at: &SavedIndex,
    gradient: &DynTensor,
    table: &DynTensor,
    values: &DynTensor,
) -> Result<()> {
    step.give(0, |_| at.combine(table.constant(table.shape(), 1.0)?, Combine::Mul, values)?.mul(gradient))?;
    step.give(1, |_| {
        let per_place = |start, combine, values: &DynTensor| {
            at.read(&at.combine(table.constant(table.shape(), start)?, combine, values)?)
        };
        let non_zero = map(composite!(Float, |x| x.eq(0.0).select(1.0, x)), [values.into()])?;
        let zero = map(composite!(Float, |x| x.eq(0.0).select(x, 0.0)), [values.into()])?;
        let is_zero = map(composite!(Float, |x| x.eq(0.0).select(1.0, 0.0)), [values.detach().into()])?;
        let rest = per_place(1.0, Combine::Mul, &non_zero)?.div(&non_zero)?;
        let other_zero = per_place(0.0, Combine::Add, &zero)?.sub(&zero)?;
        let other_zeros = per_place(0.0, Combine::Add, &is_zero)?.sub(&is_zero)?;
        let partners =
            composite!(Float, |rest, zero, count| count.eq(0.0).select(rest, count.eq(1.0).select(rest * zero, 0.0)));
        map(partners, [rest.into(), other_zero.into(), other_zeros.into()])?.mul(at.read(&gradient.mul(table)?)?)
    })
}
