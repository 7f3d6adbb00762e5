//! A parameter's place on the tape, which outlasts its values.

use super::{Edge, Leaf, Node, Order, Recording, hooks::Callback};
use crate::raw::{DynTensor, TensorId};
use std::sync::{Arc, Weak};

/// The identity that a parameter's gradient is stored under, and its hooks. It holds no values.
pub(crate) struct ParameterLeaf {
    lineage: Arc<Lineage>,
    _alive: Arc<()>,
    /// The last node that it had.
    node: Option<Arc<Node>>,
    /// The hooks of a copy that has had no node yet.
    inherited: Vec<Arc<Callback>>,
}

/// A parameter, and those that it was copied from. The parameter, its nodes and its gradients own this.
#[derive(Debug)]
pub(crate) struct Lineage {
    pub id: TensorId,
    pub born: Order,
    owner: Weak<()>,
    /// With when each was copied. The nearest is last.
    forebears: Vec<(Weak<Lineage>, Order)>,
}

impl Lineage {
    /// The parameter whose gradient is this one's too, if any. `computed` says when each got its gradient.
    ///
    /// An original that lives on keeps to itself the gradients that it got after the copy was made.
    pub fn inherits_from(&self, computed: impl Fn(TensorId) -> Option<Order>) -> Option<Arc<Lineage>> {
        self.forebears.iter().rev().find_map(|(forebear, copied)| {
            let forebear = forebear.upgrade()?;
            (computed(forebear.id)? < *copied || forebear.is_dropped()).then_some(forebear)
        })
    }

    pub fn is_dropped(&self) -> bool {
        self.owner.strong_count() == 0
    }
}

impl ParameterLeaf {
    pub fn new() -> ParameterLeaf {
        ParameterLeaf::descended_from(Vec::new(), Vec::new())
    }

    /// Another leaf, with the same hooks.
    pub fn for_copy(&self) -> ParameterLeaf {
        let mut forebears = self.lineage.forebears.clone();
        forebears.retain(|(forebear, _)| forebear.strong_count() > 0);
        forebears.push((Arc::downgrade(&self.lineage), Order::next()));
        ParameterLeaf::descended_from(forebears, self.hooks())
    }

    fn descended_from(forebears: Vec<(Weak<Lineage>, Order)>, inherited: Vec<Arc<Callback>>) -> ParameterLeaf {
        let alive = Arc::new(());
        let lineage =
            Arc::new(Lineage { id: TensorId::latest(), born: Order::next(), owner: Arc::downgrade(&alive), forebears });
        ParameterLeaf { lineage, _alive: alive, node: None, inherited }
    }

    fn hooks(&self) -> Vec<Arc<Callback>> {
        self.node.as_ref().map_or_else(|| self.inherited.clone(), |node| node.hooks().clone())
    }

    /// These `Float` values as this leaf.
    pub fn attach(&mut self, values: &DynTensor) -> DynTensor {
        let mut tensor = values.detach();
        tensor.inner_mut().id = self.lineage.id;
        // With one node, a graph that uses the old values and the new runs each hook once.
        let same = self.node.clone().map(|node| Edge { node, output: 0 }).filter(|edge| {
            let slot = edge.slot();
            (&slot.shape[..], &slot.device) == (values.shape(), values.device()) && values.dtype() == slot.dtype
        });
        if same.is_some() {
            tensor.inner_mut().origin = same;
            return tensor;
        }
        let leaf = Leaf::Parameter(self.lineage.clone());
        Recording::root(Some(leaf)).finish(None, std::slice::from_mut(&mut tensor));
        let node = tensor.origin().expect("a Float result is recorded").node.clone();
        *node.hooks() = self.hooks();
        (self.node, self.inherited) = (Some(node), Vec::new());
        tensor
    }
}
