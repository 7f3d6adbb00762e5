//! The two rules that differentiate a call.

use super::{Saved, Slot, Step};
use crate::{base::Result, raw::DynTensor};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

/// The derivative of one call, in both directions.
///
/// The rules are written with ops, so they serve every order of derivative and every item of a `vmap`. Broadcasting,
/// promotion and moves are undone or redone for them.
pub(crate) trait Derivative: Send + Sync {
    /// Gives `step` the gradients of the operands.
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()>;

    /// The tangents of the results. One that is `None`, or left off the end, is zero.
    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents>;

    /// Whether it holds tensors beside those that are saved for it, so that a backward pass should free it.
    fn holds_values(&self) -> bool {
        false
    }

    /// The size of what its rules compute on the way, for one gradient or tangent, if that can far exceed the results.
    fn working_bytes(&self, _: &Saved) -> usize {
        0
    }

    fn user_code(&self) -> UserCode {
        UserCode::None
    }

    /// What the call does with the columns of a decomposition.
    #[cfg(feature = "linalg")]
    fn role(&self) -> super::usage::Role {
        super::usage::Role::Computes
    }
}

/// What a backward pass runs of a user's, from the least demanding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum UserCode {
    None,
    /// It need not be linear in the gradient.
    TensorOps,
    /// It may read its tensors too, so it cannot serve several gradients at once.
    Any,
}

/// What a node keeps of its call.
#[derive(Clone)]
pub(crate) struct Call {
    pub rule: Arc<dyn Derivative>,
    pub saved: Saved,
}

impl Call {
    /// With nothing saved.
    pub fn new(rule: Arc<dyn Derivative>) -> Call {
        Call { rule, saved: Saved::default() }
    }
}

pub(crate) type Tangents = SmallVec<[Option<DynTensor>; 3]>;

/// What a forward rule works with.
pub(crate) struct Push<'a> {
    /// For each operand, its tangent if it has one. At least one has.
    pub tangents: Tangents,
    pub results: &'a [Option<Slot>],
}

impl<'a> Push<'a> {
    pub fn take(&mut self, operand: usize) -> Option<DynTensor> {
        self.tangents.get_mut(operand)?.take()
    }

    /// What the first `Float` result is like.
    pub fn result(&self) -> &'a Slot {
        self.results.iter().flatten().next().expect("a call with a derivative has a Float result")
    }

    /// The rule of a call with one result, in which only the first operand has a tangent.
    pub fn through(mut self, rule: impl FnOnce(DynTensor) -> Result<DynTensor>) -> Result<Tangents> {
        Ok(smallvec![self.take(0).map(rule).transpose()?])
    }
}

/// Applies a forward rule, and makes each tangent like its result.
pub(crate) fn push(
    rule: &dyn Derivative,
    saved: Saved,
    tangents: Tangents,
    results: &[Option<Slot>],
) -> Result<Tangents> {
    let fitted = |(tangent, slot): (Option<DynTensor>, &Option<Slot>)| match tangent.zip(slot.as_ref()) {
        Some((tangent, slot)) if !slot.fits(&tangent) => {
            tangent.in_precision(slot.dtype.into())?.moved(&slot.device)?.expanded(&slot.shape).map(Some)
        }
        fitting => Ok(fitting.map(|(tangent, _)| tangent)),
    };
    rule.forward(saved, Push { tangents, results })?.into_iter().zip(results).map(fitted).collect()
}

/// The tangent of a call with one result, from the terms that its operands' tangents give.
pub(crate) fn sum_of(terms: impl IntoIterator<Item = Option<Result<DynTensor>>>) -> Result<Tangents> {
    Ok(smallvec![terms.into_iter().flatten().reduce(|total, term| term?.add(total?)).transpose()?])
}
