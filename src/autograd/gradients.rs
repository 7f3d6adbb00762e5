//! The gradients that a backward pass leaves.

use crate::raw::{DynTensor, TensorId};
use std::collections::BTreeMap;

/// The gradient of each leaf that a backward pass reached, found by the leaf's identity.
#[derive(Clone, Default)]
pub struct Gradients {
    /// Ordered, so that a sum over all gradients is the same on every run.
    pub(super) by_leaf: BTreeMap<TensorId, DynTensor>,
}

impl Gradients {
    /// The gradient of `leaf`, in its shape and precision and on its device.
    ///
    /// It is `None` if the output did not depend on `leaf`, or if that has been mutated since.
    pub fn get_dyn(&self, leaf: &DynTensor) -> Option<&DynTensor> {
        self.by_leaf.get(&leaf.id())
    }

    /// How many leaves have a gradient.
    pub fn len(&self) -> usize {
        self.by_leaf.len()
    }

    /// Whether no leaf has a gradient.
    pub fn is_empty(&self) -> bool {
        self.by_leaf.is_empty()
    }
}
