//! The part of the tape that one call of a user's function records.

use crate::{
    backend::{Cpu, Device},
    base::{DType, Result},
    raw::{
        DynTensor, Site,
        tape::{Edge, Node, Order, Tangents, UserCode},
        with_grad_mode,
    },
    sorting::sort_by_number,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// All the nodes that are recorded from some moment on.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub start: Order,
}

impl Region {
    pub fn begin() -> Region {
        Region { start: Order::next() }
    }

    /// The results from before this region that `outputs` depend on directly, in the order in which they are met.
    pub fn boundary(self, outputs: &[DynTensor]) -> Vec<Edge> {
        self.edges_under(outputs).filter(|edge| edge.node.order < self.start).cloned().collect()
    }

    /// Whether `outputs` depend on a leaf that was made within this region.
    pub fn has_leaves(self, outputs: &[DynTensor]) -> bool {
        self.edges_under(outputs).any(|edge| edge.node.order > self.start && edge.node.leaf.is_some())
    }

    /// What a backward pass through this region runs of a user's.
    pub fn user_code(self, outputs: &[DynTensor]) -> UserCode {
        self.nodes_under(outputs).iter().map(|node| node.user_code()).max().unwrap_or(UserCode::None)
    }

    /// The size of all that this region computes on the way to `outputs`.
    pub fn bytes(self, outputs: &[DynTensor]) -> usize {
        self.nodes_under(outputs).iter().map(|node| node.bytes()).fold(0, usize::saturating_add)
    }

    /// The size of `inputs` and of all that is computed from them on the way to `outputs`.
    pub fn bytes_between(self, inputs: &[DynTensor], outputs: &[DynTensor]) -> usize {
        let mut reached = FxHashSet::from_iter(origins(inputs).map(|edge| edge.node.order));
        let mut bytes = 0usize;
        for node in self.nodes_under(outputs) {
            if reached.contains(&node.order)
                || node.inputs.iter().flatten().any(|edge| reached.contains(&edge.node.order))
            {
                reached.insert(node.order);
                bytes = bytes.saturating_add(node.bytes());
            }
        }
        bytes
    }

    /// Forward mode over what was recorded: the tangents of `outputs`, from those of some earlier results.
    pub fn push<'a>(
        self,
        given: impl IntoIterator<Item = (&'a Edge, DynTensor)>,
        outputs: &[DynTensor],
    ) -> Result<Vec<Option<DynTensor>>> {
        let nodes = self.nodes_under(outputs);
        let reads = nodes.iter().flat_map(|node| node.inputs.iter().flatten().map(|edge| (edge.key(), node.order)));
        let mut last_readers = FxHashMap::from_iter(reads);
        for edge in outputs.iter().filter_map(DynTensor::origin) {
            last_readers.remove(&edge.key());
        }
        let mut known = FxHashMap::from_iter(given.into_iter().map(|(edge, tangent)| (edge.key(), tangent)));
        for node in nodes {
            let tangents: Tangents = node.inputs.iter().map(|edge| known.get(&edge.as_ref()?.key()).cloned()).collect();
            for edge in node.inputs.iter().flatten().filter(|edge| last_readers.get(&edge.key()) == Some(&node.order)) {
                known.remove(&edge.key());
            }
            if tangents.iter().any(Option::is_some) {
                let results = node.push(tangents)?.into_iter().enumerate();
                known.extend(results.filter_map(|(output, tangent)| Some(((node.order, output), tangent?))));
            }
        }
        Ok(outputs.iter().map(|output| known.get(&output.origin()?.key()).cloned()).collect())
    }

    /// How far two runs of this region may differ, as a share of a result's length.
    ///
    /// Any device but the CPU may merge ops or add in another order, and the coarsest precision sets what that changes.
    pub fn drift(self, outputs: &[DynTensor]) -> f64 {
        let slots = Vec::from_iter(self.edges_under(outputs).map(Edge::slot));
        let is_exact = slots.iter().all(|slot| Cpu::from_any(&slot.device).is_some());
        slots.iter().filter(|_| !is_exact).map(|slot| DType::from(slot.dtype).epsilon().sqrt()).fold(0.0, f64::max)
    }

    /// The nodes of this region that `outputs` depend on, earliest first.
    fn nodes_under(self, outputs: &[DynTensor]) -> Vec<&Arc<Node>> {
        let mut nodes =
            Vec::from_iter(self.edges_under(outputs).map(|edge| &edge.node).filter(|node| node.order > self.start));
        sort_by_number(&mut nodes, |node| node.order.number());
        nodes.dedup_by_key(|node| node.order);
        nodes
    }

    /// Each edge that leads from `outputs` into this region or just out of it, once.
    fn edges_under(self, outputs: &[DynTensor]) -> impl Iterator<Item = &Edge> {
        let mut frontier: Vec<&Edge> = origins(outputs).collect();
        let mut seen = FxHashSet::default();
        std::iter::from_fn(move || {
            let edge = std::iter::from_fn(|| frontier.pop()).find(|edge| seen.insert(edge.key()))?;
            if edge.node.order > self.start {
                frontier.extend(edge.node.inputs.iter().flatten());
            }
            Some(edge)
        })
    }
}

fn origins(tensors: &[DynTensor]) -> impl Iterator<Item = &Edge> {
    tensors.iter().flat_map(DynTensor::planes).filter_map(DynTensor::origin)
}

/// A user's function, with its types forgotten.
pub(crate) type Function<'a> = &'a mut dyn FnMut(&[DynTensor]) -> Result<Vec<DynTensor>>;

/// Calls user code with recording on or off. The ops in it count as the user's own.
pub(crate) fn call_user<T>(recording: bool, body: impl FnOnce() -> T) -> T {
    let _user_code = Site::enter(None);
    with_grad_mode(recording, body)
}
