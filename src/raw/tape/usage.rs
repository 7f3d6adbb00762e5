//! Which vectors of a decomposition the output is computed from.
//!
//! A gradient of zero cannot say: a vector that was sliced off has one, and so has a vector whose value is zero.

use super::{Call, Edge, Node, Order, Push};
use crate::{
    backend::Combine,
    base::{DType, Result},
    raw::DynTensor,
};
use smallvec::smallvec;
use std::collections::HashMap;

/// What a call does with the columns of a decomposition.
#[derive(PartialEq)]
pub(crate) enum Role {
    /// They are its results.
    Decomposes,
    /// It only picks or moves the elements of its first operand, and so does its forward rule, for any kind.
    Moves,
    Computes,
}

/// What [`Edge::key`] gives.
type Key = (Order, usize);

/// It follows the elements of each part through the ops that only pick or move them. Any other op uses what it gets.
#[derive(Default)]
pub(super) struct Usage {
    /// For each result that is made of a part's elements, the part and their positions in it.
    sources: HashMap<Key, (Key, DynTensor)>,
    /// For each part, whether each of its elements is used, in row-major order.
    used: HashMap<Key, DynTensor>,
}

impl Usage {
    /// Takes in a node whose inputs have been taken in.
    pub fn follow(&mut self, node: &Node, call: &Call) -> Result<()> {
        if !self.sources.is_empty() {
            for edge in node.inputs.iter().flatten() {
                let Some((part, positions)) = self.sources.get(&edge.key()) else { continue };
                match moved(positions, node, call)? {
                    Some(positions) => drop(self.sources.insert((node.order, 0), (*part, positions))),
                    None => self.mark(edge)?,
                }
            }
        }
        if call.rule.role() == Role::Decomposes {
            for (output, slot) in node.outputs.iter().flatten().enumerate() {
                let (part, count) = ((node.order, output), slot.shape.iter().product());
                let positions = DynTensor::arange(count, DType::I64, &slot.device)?.reshaped(&slot.shape)?;
                self.sources.insert(part, (part, positions));
                self.used.insert(part, DynTensor::zeros(&[count], DType::I64, &slot.device)?);
            }
        }
        Ok(())
    }

    /// Notes that all of this result is used.
    pub fn mark(&mut self, edge: &Edge) -> Result<()> {
        let Some((part, positions)) = self.sources.get(&edge.key()) else { return Ok(()) };
        let used = self.used.remove(part).expect("a part is entered with its positions");
        let (positions, one) = (positions.reshaped(&[positions.numel()])?, used.constant(&[], 1.0)?);
        self.used.insert(*part, used.scattered(Combine::Replace, 0, &positions, false, &one)?);
        Ok(())
    }

    /// For each column of this part, whether any of it is used: `(.., 1, n)`.
    pub fn columns(&self, part: &Edge) -> Result<DynTensor> {
        self.used[&part.key()].reshaped(&part.slot().shape)?.to_bool()?.any_keep(&[-2])
    }
}

/// What `call` makes of its first operand's elements, if it computes nothing.
fn moved(positions: &DynTensor, node: &Node, call: &Call) -> Result<Option<DynTensor>> {
    let [Some(result)] = &node.outputs[..] else { return Ok(None) };
    if call.rule.role() != Role::Moves || result.device != *positions.device() {
        return Ok(None);
    }
    let push = Push { tangents: smallvec![Some(positions.clone())], results: &node.outputs };
    call.rule.forward(call.saved.clone(), push)?.pop().flatten().map(|moved| moved.expanded(&result.shape)).transpose()
}
