//! What ops record, and the backward pass over it. Edges are `Float` by type; other operands are saved as plain values.

mod derivative;
pub(super) mod grad_mode;
mod hooks;
mod parameter;
mod reverse;
mod saved;
mod tracking;
#[cfg(feature = "linalg")]
mod usage;

pub(crate) use derivative::{Call, Derivative, Push, Tangents, UserCode, push, sum_of};
pub(crate) use grad_mode::with_grad_mode;
pub use grad_mode::{NoGradGuard, is_grad_enabled, no_grad};
pub use hooks::Hook;
pub(crate) use parameter::{Lineage, ParameterLeaf};
pub use reverse::GradOptions;
pub(crate) use reverse::{Step, Targets, gradients_of, walk};
pub(crate) use saved::{Kept, Needs, Saved, mask_of};
#[cfg(feature = "linalg")]
pub(crate) use usage::Role;

use super::{DynTensor, Site, TensorId};
use crate::{
    backend::AnyDevice,
    base::{AxisSpec, DType, Error, FloatType, Result, Scalar, Shape, error, per_axis},
    ir::Mask,
};
use hooks::Callback;
use smallvec::SmallVec;
use std::sync::{
    Arc, Mutex, MutexGuard, OnceLock, PoisonError,
    atomic::{AtomicU64, Ordering},
};

/// One result of a node.
#[derive(Clone)]
pub(crate) struct Edge {
    pub node: Arc<Node>,
    pub output: usize,
}

/// What the gradient or the tangent of a result must be like.
pub(crate) struct Slot {
    pub shape: Shape,
    pub dtype: FloatType,
    pub device: AnyDevice,
    pub labels: OnceLock<&'static [AxisSpec]>,
}

/// A moment in the recording, on any thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Order(u64);

impl Order {
    /// Greater than every one made before it.
    pub fn next() -> Order {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Order(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn number(self) -> u64 {
        self.0
    }
}

/// One recorded call.
pub(crate) struct Node {
    /// `None` if it has no operands, or once a backward pass has freed it.
    call: Mutex<Option<Call>>,
    /// For each operand, where it came from if it is tracked.
    pub inputs: Edges,
    pub outputs: Slots,
    /// Later nodes are greater, so a node follows all its inputs.
    pub order: Order,
    pub leaf: Option<Leaf>,
    pub site: Site,
    hooks: Mutex<Vec<Arc<Callback>>>,
}

/// What a node with no operands is, if `backward` gives its gradient.
#[derive(Clone)]
pub(crate) enum Leaf {
    Input(TensorId),
    Parameter(Arc<Lineage>),
}

pub(crate) type Edges = SmallVec<[Option<Edge>; 3]>;

/// `None` for a result that is not `Float`.
pub(crate) type Slots = SmallVec<[Option<Slot>; 1]>;

impl Slot {
    pub fn of(result: &DynTensor) -> Option<Slot> {
        let dtype = result.dtype().is_float().then(|| result.dtype().try_into().ok())??;
        let labels = if result.labels().is_empty() { OnceLock::new() } else { result.labels().into() };
        Some(Slot { shape: per_axis(result.shape()), dtype, device: result.device().clone(), labels })
    }

    pub fn fits(&self, tensor: &DynTensor) -> bool {
        tensor.layout().has_shape(&self.shape) && tensor.dtype() == self.dtype && *tensor.device() == self.device
    }

    pub fn zeros(&self) -> Result<DynTensor> {
        DynTensor::filled(&self.shape, Scalar::Int(0), self.dtype.into(), &self.device)
    }
}

impl Edge {
    /// The same for two edges only if they are the same result of the same node.
    pub fn key(&self) -> (Order, usize) {
        (self.node.order, self.output)
    }

    pub fn slot(&self) -> &Slot {
        self.node.outputs[self.output].as_ref().expect("an edge is made only for a Float result")
    }
}

impl Node {
    pub fn call(&self) -> MutexGuard<'_, Option<Call>> {
        self.call.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hooks(&self) -> MutexGuard<'_, Vec<Arc<Callback>>> {
        self.hooks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a backward pass through this node runs of a user's.
    pub fn user_code(&self) -> UserCode {
        let in_rule = self.call().as_ref().map_or(UserCode::None, |call| call.rule.user_code());
        if self.hooks().is_empty() { in_rule } else { UserCode::Any }
    }

    /// The size of its results, and of what its rules compute on the way.
    pub fn bytes(&self) -> usize {
        let size = |slot: &Slot| {
            slot.shape.iter().fold(DType::from(slot.dtype).size_in_bytes(), |size, &len| size.saturating_mul(len))
        };
        let working = self.call().as_ref().map_or(0, |call| call.rule.working_bytes(&call.saved));
        self.outputs.iter().flatten().map(size).fold(working, usize::saturating_add)
    }

    /// The tangents of the results, from those of the operands.
    pub fn push(self: &Arc<Node>, tangents: Tangents) -> Result<Tangents> {
        let Call { rule, saved } = self.call().clone().ok_or_else(|| self.already_freed())?;
        let _entered = Site::enter(Some(self.site));
        push(&*rule, saved.with_origin(self), tangents, &self.outputs)
    }

    fn already_freed(&self) -> Error {
        let Site { op, location } = self.site;
        error!(
            Autograd,
            "an earlier backward pass has freed what `{op}` at {location} saved. Compute the output again, or make that \
             pass with `backward_retaining`, or with `grad` and `retain_graph`."
        )
    }

    /// Lets go of the saved operands first. Then the edges are the only way up the graph.
    fn release(&mut self, parents: &mut SmallVec<[Arc<Node>; 8]>) {
        *self.call.get_mut().unwrap_or_else(PoisonError::into_inner) = None;
        parents.extend(self.inputs.drain(..).flatten().map(|edge| edge.node));
    }
}

/// A chain of any length is dropped without recursion.
impl Drop for Node {
    fn drop(&mut self) {
        let mut parents = SmallVec::new();
        self.release(&mut parents);
        while let Some(parent) = parents.pop() {
            if let Some(mut unshared) = Arc::into_inner(parent) {
                unshared.release(&mut parents);
            }
        }
    }
}

/// The edges of an op that is about to be recorded.
pub(crate) struct Recording {
    edges: Edges,
    leaf: Option<Leaf>,
}

impl Recording {
    /// `None` if no operand is tracked or recording is off.
    #[inline]
    pub fn of<'a>(operands: impl IntoIterator<Item = Option<&'a DynTensor>, IntoIter: Clone>) -> Option<Recording> {
        let origins = operands.into_iter().map(|operand| operand.and_then(DynTensor::origin));
        (origins.clone().any(|origin| origin.is_some()) && is_grad_enabled())
            .then(|| Recording { edges: origins.map(Option::<&Edge>::cloned).collect(), leaf: None })
    }

    /// For a result that depends on nothing tracked: a leaf with this identity, or else a constant.
    pub fn root(leaf: Option<Leaf>) -> Recording {
        Recording { edges: Edges::new(), leaf }
    }

    pub fn from_edges(edges: Vec<Edge>) -> Recording {
        Recording { edges: edges.into_iter().map(Some).collect(), leaf: None }
    }

    /// The operands that are tracked.
    pub fn tracked(&self) -> Mask {
        mask_of(self.edges.iter().map(Option::is_some))
    }

    /// Makes a node the origin of those results that are `Float`. A root has no `call`.
    pub fn finish(self, call: Option<Call>, results: &mut [DynTensor]) {
        let node = Arc::new(Node {
            call: Mutex::new(call),
            inputs: self.edges,
            outputs: results.iter().map(Slot::of).collect(),
            order: Order::next(),
            leaf: self.leaf,
            site: Site::current(),
            hooks: Mutex::default(),
        });
        for (output, result) in results.iter_mut().enumerate() {
            result.inner_mut().origin = node.outputs[output].is_some().then(|| Edge { node: node.clone(), output });
        }
    }
}
