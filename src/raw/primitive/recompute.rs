//! Composites whose steps are far larger than their operands and their result, so that no step is kept for a backward pass.

use super::{Primitive, Results, Rules, bind_one, one, rules};
use crate::{
    base::Result,
    ir::Mask,
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents, gradients_of},
        transform::{Items, push_forward},
        with_grad_mode,
    },
};
use std::{ops::Range, sync::Arc};

/// About the most elements that a step of one band has.
const MOST_ELEMENTS: usize = 1 << 22;

type Function = dyn Fn(&[DynTensor]) -> Result<DynTensor> + Send + Sync;

/// A function of `Float` tensors that runs again for each derivative. It must broadcast over any further leading axes.
#[derive(Clone)]
pub(crate) struct Recomputed(Arc<Function>);

impl Recomputed {
    pub fn new(function: impl Fn(&[DynTensor]) -> Result<DynTensor> + Send + Sync + 'static) -> Recomputed {
        Recomputed(Arc::new(function))
    }

    pub fn of(&self, operands: &[DynTensor]) -> Result<DynTensor> {
        bind_one(self, &mut Vec::from_iter(operands.iter().map(Operand::from)))
    }

    /// The results for the `operands` of each band of `0..len`, where a step has `each` elements for every position.
    pub fn in_bands(
        &self,
        len: usize,
        each: usize,
        operands: &dyn Fn(Range<usize>) -> Vec<DynTensor>,
    ) -> Result<Vec<DynTensor>> {
        let width = (MOST_ELEMENTS / each.max(1)).max(1);
        if len <= width {
            return Ok(vec![self.0(&operands(0..len))?]);
        }
        (0..len).step_by(width).map(|start| self.of(&operands(start..len.min(start + width)))).collect()
    }
}

impl Primitive for Recomputed {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        one(self.0(&Vec::from_iter(operands.iter().map(|operand| operand.given().detach())))?)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        let rank = (0..items.operands.len()).map(|operand| items.item_shape(operand).len()).max().unwrap_or(0);
        items.aligned(rank)?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(self.clone(), Needs::operands(Mask::MAX))
    }
}

impl Derivative for Recomputed {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let wanted = Vec::from_iter((0..saved.operands().count()).filter(|&operand| step.wanted(operand).is_some()));
        let (gradient, options) = (step.gradient(), step.inner_options());
        let gradients = with_grad_mode(true, || {
            // Each operand gets a node of its own, since one tensor may be two of them, or be made from another.
            let aliases = Vec::from_iter(saved.operands().map(DynTensor::alias));
            let targets = Vec::from_iter(wanted.iter().map(|&operand| &aliases[operand]));
            gradients_of(&[(&self.0(&aliases)?, &gradient)], &targets, options)
        })?;
        wanted.into_iter().zip(gradients).try_for_each(|(operand, gradient)| step.give(operand, |_| Ok(gradient)))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let given = saved.operands().zip(push.tangents.iter().map(Option::as_ref));
        let results = push_forward(given, |operands| Ok(vec![self.0(operands)?]))?;
        Ok(results.into_iter().map(|(_, tangent)| tangent).collect())
    }
}
