//! What a primitive is, and the one function that calls it.

use crate::{
    base::{Result, bail},
    ir::Mask,
    raw::{
        DynTensor, Operand, is_grad_enabled,
        tape::{Call, Derivative, Needs, Recording, Saved},
        transform::{Items, batched, with_tangents},
        with_grad_mode,
    },
};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

pub(crate) type Results = SmallVec<[DynTensor; 2]>;

/// A call's derivative and what that reads, or `None` if it has none.
pub(crate) type Rules = Option<(Arc<dyn Derivative>, Needs)>;

/// The settings of one call, whose operands have been checked.
pub(crate) trait Primitive {
    /// Lays out and computes the results, from operands without layers. Nothing in it is recorded.
    ///
    /// It may take an owned operand, to write over it. The results are new tensors, none of them tracked.
    fn run(&self, operands: &mut [Operand]) -> Result<Results>;

    /// The results for all the items of a `vmap`, each with the items along its first axis.
    fn batch(&self, items: Items) -> Result<Results>;

    /// The derivative by the `wanted` operands.
    fn derivative(&self, operands: &[Operand], wanted: Mask) -> Rules;

    /// Whether it is linear over the reals and has one result, so that it applies to each plane of a `Complex` operand.
    ///
    /// Otherwise its caller takes such an operand apart, or it is refused.
    fn acts_on_planes(&self) -> bool {
        false
    }
}

/// Calls a primitive under whatever transforms its operands are in, and records it. It may change `operands`.
pub(crate) fn bind(primitive: &dyn Primitive, operands: &mut [Operand]) -> Result<Results> {
    if operands.iter().any(Operand::is_complex) {
        return bind_planes(primitive, operands);
    }
    let recorded = Recording::of(operands.iter().map(Operand::tensor)).and_then(|recording| {
        let (rule, needs) = primitive.derivative(operands, recording.tracked())?;
        Some((recording, rule, needs, Saved::of_operands(needs, operands)))
    });
    let levels = operands.iter().filter_map(|operand| Some(&operand.tensor()?.layer()?.level));
    let mut results = match levels.max_by_key(|level| level.order()).cloned() {
        Some(level) => match level.count() {
            Some(count) => batched(primitive, operands, &level, count),
            None => with_tangents(primitive, operands, &level, recorded.is_some()),
        },
        None => with_grad_mode(false, || primitive.run(operands)),
    }?;
    if let Some((recording, rule, needs, saved)) = recorded {
        recording.finish(Some(Call { rule, saved: saved.with_results(needs, &results) }), &mut results);
    }
    Ok(results)
}

#[cold]
fn bind_planes(primitive: &dyn Primitive, operands: &[Operand]) -> Result<Results> {
    if !primitive.acts_on_planes() {
        bail!(Kind, "this does not take a Complex tensor. Take its `real()` or its `abs()`.");
    }
    let plane = |number| bind_one(primitive, &mut Vec::from_iter(operands.iter().map(|operand| operand.plane(number))));
    one(DynTensor::paired(plane(0)?, plane(1)?))
}

/// As [`bind`], giving only the first result.
pub(super) fn bind_one(primitive: &dyn Primitive, operands: &mut [Operand]) -> Result<DynTensor> {
    Ok(bind(primitive, operands)?.swap_remove(0))
}

/// Whether [`bind`] would do more than run a primitive on these. If not, an op may write straight over its target.
#[inline]
pub(super) fn needs_rules<'a>(tensors: impl IntoIterator<Item = &'a DynTensor>) -> bool {
    tensors
        .into_iter()
        .any(|tensor| tensor.layer().is_some() || tensor.is_complex() || (tensor.is_tracked() && is_grad_enabled()))
}

pub(super) fn one(result: DynTensor) -> Result<Results> {
    Ok(smallvec![result])
}

pub(super) fn rules(derivative: impl Derivative + 'static, needs: Needs) -> Rules {
    Some((Arc::new(derivative), needs))
}
