//! Putting a tensor on the tape, and taking it off.

use super::{Edge, Leaf, Recording, is_grad_enabled, no_grad, with_grad_mode};
use crate::{
    backend::Array,
    base::{AxisSpec, Class, DType, Error, Layout, Result, ensure, error},
    raw::{DynTensor, Site, TensorId, op},
};
use std::sync::LazyLock;

impl DynTensor {
    /// Makes this tensor a leaf: ops on it are recorded, and a backward pass gives its gradient.
    /// See [`Tensor::requires_grad`](crate::Tensor::requires_grad).
    ///
    /// A tensor that is already tracked is returned as it is. To start afresh, `detach` it first.
    ///
    /// # Errors
    /// If it is not `Float` or `Complex`.
    #[track_caller]
    pub fn requires_grad(mut self) -> Result<DynTensor> {
        op("requires_grad", || {
            self.require("a tracked tensor", &[Class::Float, Class::Complex])?;
            if self.is_complex() && !self.is_tracked() {
                return self.map_planes(&mut |plane| plane.clone().requires_grad());
            }
            if !self.is_tracked() {
                self.become_leaf();
            }
            Ok(self)
        })
    }

    /// The same values, cut off from the tape and with no tangent. Nothing is copied. See [`Tensor::detach`](crate::Tensor::detach).
    #[must_use]
    pub fn detach(&self) -> DynTensor {
        if let Some([re, im]) = self.pair() {
            return DynTensor::paired(re.detach(), im.detach()).labelled(self.labels());
        }
        if let Some(layer) = self.layer().filter(|layer| layer.level.count().is_none()) {
            return layer.values.detach().labelled(self.labels());
        }
        let mut detached = self.clone();
        let inner = detached.inner_mut();
        (inner.id, inner.origin) = (TensorId::next(), None);
        if let Some(layer) = &mut inner.layer {
            layer.values = layer.values.detach();
        }
        detached
    }

    /// The same values, cut off from the tape, but with their tangents.
    pub(crate) fn untracked(&self) -> DynTensor {
        with_grad_mode(false, || self.alias())
    }

    /// Whether gradients can flow back through this tensor. See [`Tensor::is_tracked`](crate::Tensor::is_tracked).
    pub fn is_tracked(&self) -> bool {
        self.planes()[0].origin().is_some()
    }

    /// Whether no recorded op made this tensor. As in PyTorch, that holds of an untracked tensor too.
    /// See [`Tensor::is_leaf`](crate::Tensor::is_leaf).
    pub fn is_leaf(&self) -> bool {
        self.planes().iter().all(|plane| plane.origin().is_none_or(|origin| origin.node.leaf.is_some()))
    }

    /// The name of the recorded op that made this tensor. See [`Tensor::producer`](crate::Tensor::producer).
    #[doc(alias = "grad_fn")]
    pub fn producer(&self) -> Option<&'static str> {
        self.planes()[0].origin().filter(|_| !self.is_leaf()).map(|origin| origin.node.site.op)
    }

    /// Changes a leaf's values without recording, and keeps its identity, as an optimiser must.
    /// See [`Tensor::update_leaf_`](crate::Tensor::update_leaf_).
    ///
    /// # Errors
    /// If the tensor is not a leaf, `change` fails or leaves another shape, precision or device, or the new values
    /// cannot be computed. The leaf then stays as it was, so its old values are held until the new ones are there.
    #[track_caller]
    pub fn update_leaf_(&mut self, change: impl FnOnce(&mut DynTensor) -> Result<()>) -> Result<()> {
        op("update_leaf_", || self.require_leaf())?;
        let mut values = self.detach();
        no_grad(|| change(&mut values))?;
        op("update_leaf_", || self.replace_leaf(&values))
    }

    /// Gives a leaf these values, or leaves it as it was if they are of another type or have failed.
    #[track_caller]
    pub(crate) fn replace_leaf(&mut self, values: &DynTensor) -> Result<()> {
        op("update_leaf", || {
            self.require_leaf()?;
            let fits = (self.shape(), self.dtype(), self.device()) == (values.shape(), values.dtype(), values.device());
            ensure!(fits, Shape, "the leaf is {self:?}, but the change gave {values:?}");
            self.require_shared(values)?;
            values.eval()?;
            self.take_values_of(&values.detach());
            Ok(())
        })
    }

    /// As [`DynTensor::update_leaf_`] with no copy to go back to, for a `change` that keeps the type.
    pub(crate) fn overwrite_leaf(&mut self, change: impl FnOnce(&mut DynTensor) -> Result<()>) -> Result<()> {
        let lent = LentLeaf::new(self);
        no_grad(|| change(lent.tensor))
    }

    /// This tensor in its place on the tape, but with `error` for values.
    pub(crate) fn failed(&self, error: Error) -> DynTensor {
        if let Some([re, im]) = self.pair() {
            return DynTensor::paired(re.failed(error.clone()), im.failed(error));
        }
        let mut failed = self.clone();
        failed.take_values_of(&DynTensor::new(
            Array::faulted(error, self.layout().clone(), self.dtype()),
            self.device().clone(),
        ));
        failed
    }

    fn require_leaf(&self) -> Result<()> {
        ensure!(self.is_leaf(), Autograd, "the tensor is the result of a recorded op, not a leaf");
        Ok(())
    }

    /// Keeps the identity and the place on the tape.
    pub(in crate::raw) fn take_values_of(&mut self, other: &DynTensor) {
        if self.is_complex() {
            return self.follow(other, DynTensor::take_values_of);
        }
        let inner = self.inner_mut();
        (inner.array, inner.layer) = (other.array().clone(), other.layer().cloned().map(Box::new));
    }

    /// Changes each plane of a complex tensor by that of `other`.
    fn follow(&mut self, other: &DynTensor, change: fn(&mut DynTensor, &DynTensor)) {
        let changed = self.change_planes(&mut |number, plane| {
            change(plane, &other.planes()[number]);
            Ok(())
        });
        changed.expect("the change cannot fail");
    }

    /// The result of an op that has nothing to do. Under `no_grad` it is untracked, as the op's other results are, or
    /// whether a gradient flows would depend on a size or a precision.
    pub(crate) fn unchanged(&self) -> DynTensor {
        let is_cut = (self.is_tracked() && !is_grad_enabled()) || self.has_stopped_tangent();
        if is_cut { self.alias() } else { self.clone() }
    }

    /// This result, with a node of its own if the op had nothing to do and gave back `operand`. Without one, a hook on
    /// the result or a gradient asked of it would take in every other use of the operand.
    pub(crate) fn apart_from(self, operand: &DynTensor) -> DynTensor {
        if self.is_tracked() && self.id() == operand.id() { self.alias() } else { self }
    }

    /// As [`op`], for one that has nothing to do at some sizes. See [`DynTensor::apart_from`].
    #[track_caller]
    pub(crate) fn shape_op(&self, name: &'static str, body: impl FnOnce() -> Result<DynTensor>) -> Result<DynTensor> {
        op(name, || Ok(body()?.apart_from(self)))
    }

    /// This tensor if it is tracked, and otherwise its values on the tape, but not as a leaf: a gradient can be asked
    /// of them by name, and `backward` gives none.
    pub(crate) fn anchored(self) -> Result<DynTensor> {
        self.require("a tracked tensor", &[Class::Float, Class::Complex])?;
        if self.is_tracked() {
            return Ok(self);
        }
        if self.is_complex() {
            return self.map_planes(&mut |plane| plane.clone().anchored());
        }
        let mut anchored = self.untracked();
        Recording::root(None).finish(None, std::slice::from_mut(&mut anchored));
        Ok(anchored)
    }

    /// Ends a write that was not recorded. The tensor has a new identity, and stays tracked only if it is a leaf.
    pub(in crate::raw) fn mutated(&mut self) {
        let leaf_site = self.origin().filter(|_| self.is_leaf()).map(|origin| origin.node.site);
        let inner = self.inner_mut();
        (inner.id, inner.origin) = (TensorId::next(), None);
        if leaf_site.is_some() {
            let _entered = Site::enter(leaf_site);
            self.become_leaf();
        }
    }

    /// Ends a write that gave this tensor the values of `result`.
    pub(in crate::raw) fn replace_with(&mut self, result: DynTensor) {
        if result.is_tracked() && is_grad_enabled() {
            let labels = self.labels();
            *self = result.labelled(labels);
        } else if self.is_complex() {
            self.follow(&result, |plane, result| plane.replace_with(result.clone()));
        } else {
            self.take_values_of(&result);
            self.inner_mut().forced_copies = self.forced_copies().max(result.forced_copies());
            self.mutated();
        }
    }

    /// This tensor, which has been written over, as a primitive's result.
    pub(in crate::raw) fn renewed(mut self) -> DynTensor {
        let inner = self.inner_mut();
        (inner.id, inner.origin, inner.labels) = (TensorId::next(), None, &[]);
        self
    }

    /// Moves the values out, so that a primitive can write over them. [`DynTensor::replace_with`] must follow.
    pub(in crate::raw) fn give_up_values(&mut self) -> DynTensor {
        static INTERRUPTED: LazyLock<Array> = LazyLock::new(|| {
            Array::faulted(
                error!(Fault, "the device failed during a write to this tensor"),
                Layout::scalar(),
                DType::U8,
            )
        });
        let values = self.clone();
        let inner = self.inner_mut();
        (inner.array.buffer, inner.layer) = (INTERRUPTED.buffer.clone(), None);
        values
    }

    fn become_leaf(&mut self) {
        // Sums over all gradients go by this order, which must not depend on the thread.
        let id = TensorId::latest();
        self.inner_mut().id = id;
        Recording::root(Some(Leaf::Input(id))).finish(None, std::slice::from_mut(self));
    }
}

/// A leaf that is off the tape for a while. Dropping this puts it back as it was, but for its values, even in a panic.
struct LentLeaf<'a> {
    tensor: &'a mut DynTensor,
    id: TensorId,
    labels: &'static [AxisSpec],
    origin: Option<Edge>,
}

impl<'a> LentLeaf<'a> {
    fn new(tensor: &'a mut DynTensor) -> Self {
        let inner = tensor.inner_mut();
        LentLeaf { id: inner.id, labels: inner.labels, origin: inner.origin.take(), tensor }
    }
}

impl Drop for LentLeaf<'_> {
    fn drop(&mut self) {
        let inner = self.tensor.inner_mut();
        (inner.id, inner.labels, inner.origin) = (self.id, self.labels, self.origin.take());
    }
}
