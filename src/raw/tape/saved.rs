//! The operands and results that a derivative reads.

use super::{Edge, Node, is_grad_enabled};
use crate::{
    base::{Layout, Scalar},
    ir::{Mask, Source},
    raw::{DynTensor, Operand, operand::Value},
};
use smallvec::SmallVec;
use std::sync::Arc;

/// Which operands and results a derivative reads.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    pub operands: Mask,
    pub results: Mask,
}

impl Needs {
    pub const NOTHING: Needs = Needs { operands: 0, results: 0 };
    pub const ALL: Needs = Needs { operands: Mask::MAX, results: Mask::MAX };

    pub const fn operands(operands: Mask) -> Needs {
        Needs { operands, results: 0 }
    }
}

/// The last bit of a mask stands for every later position too.
fn bit(position: usize) -> Mask {
    1 << position.min(Mask::BITS as usize - 1)
}

pub(crate) fn mask_of(members: impl Iterator<Item = bool>) -> Mask {
    members.enumerate().filter(|&(_, is_member)| is_member).fold(0, |mask, (position, _)| mask | bit(position))
}

/// An operand that outlasts its call.
#[derive(Clone)]
pub(crate) enum Kept {
    Tensor(DynTensor),
    Scalar(Scalar),
    Iota(Box<Layout>),
}

/// Operands in order, and then results. A result is saved before it is tracked, or its node would own itself.
#[derive(Clone, Default)]
pub(crate) struct Saved(pub SmallVec<[(Source, Kept); 2]>);

impl Saved {
    /// This shares their buffers, which keeps the call from writing over them.
    pub fn of_operands(needs: Needs, operands: &[Operand]) -> Saved {
        let keep = |(position, operand): (usize, &Operand)| {
            let kept = match &operand.0 {
                Value::Borrowed(_) | Value::Owned(_) => Kept::Tensor(operand.given().clone()),
                Value::Scalar(value) => Kept::Scalar(*value),
                Value::Iota(layout) => Kept::Iota(Box::new((*layout).clone())),
                Value::Output(_) | Value::Absent => return None,
            };
            Some((Source::Input(position), kept))
        };
        let needed = operands.iter().enumerate().filter(|&(position, _)| needs.operands & bit(position) != 0);
        Saved(needed.filter_map(keep).collect())
    }

    pub fn with_results(mut self, needs: Needs, results: &[DynTensor]) -> Saved {
        let needed = results.iter().enumerate().filter(|&(position, _)| needs.results & bit(position) != 0);
        self.0.extend(needed.map(|(position, result)| (Source::Output(position), Kept::Tensor(result.clone()))));
        self
    }

    /// Puts the results on the tape if ops are being recorded, so that a further derivative can pass through them.
    pub(super) fn with_origin(mut self, node: &Arc<Node>) -> Saved {
        for (source, kept) in self.0.iter_mut().filter(|_| is_grad_enabled()) {
            if let (&mut Source::Output(output), Kept::Tensor(result)) = (source, kept)
                && node.outputs[output].is_some()
            {
                result.inner_mut().origin = Some(Edge { node: node.clone(), output });
            }
        }
        self
    }

    fn tensors(&self) -> impl Iterator<Item = (Source, &DynTensor)> {
        self.0.iter().filter_map(|(source, kept)| if let Kept::Tensor(x) = kept { Some((*source, x)) } else { None })
    }

    pub(super) fn has_tensors(&self) -> bool {
        self.tensors().next().is_some()
    }

    /// An operand, unless it was left out or not needed.
    pub fn optional(&self, operand: usize) -> Option<&DynTensor> {
        self.tensors().find(|&(source, _)| source == Source::Input(operand)).map(|(_, tensor)| tensor)
    }

    pub fn operand(&self, operand: usize) -> &DynTensor {
        self.optional(operand).expect("a rule reads only the operands that it needs")
    }

    pub fn operands(&self) -> impl Iterator<Item = &DynTensor> {
        self.tensors().filter(|(source, _)| matches!(source, Source::Input(_))).map(|(_, tensor)| tensor)
    }

    pub fn results(&self) -> impl Iterator<Item = &DynTensor> {
        self.tensors().filter(|(source, _)| matches!(source, Source::Output(_))).map(|(_, tensor)| tensor)
    }

    /// The first result that was saved.
    pub fn result(&self) -> &DynTensor {
        self.results().next().expect("a rule reads only the results that it needs")
    }
}
