//! What ops record. Edges are `Float` by type; `Int` and `Bool` operands are saved as plain values.

use super::{BatchNormOp, Draws, DynTensor, FastComposite, Moments, Site, TensorId, Write, is_grad_enabled};
use crate::{
    backend::{AnyDevice, Array, Combine, FastForm, Reduction, Rotation, Scan},
    base::{AxisSpec, FloatType, Layout, PerAxis, Result, Scalar, Shape},
    ir::{Program, Source},
};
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

/// What the gradient of a result must be like.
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
}

/// One recorded op.
pub(crate) struct Node {
    /// `None` once a backward pass has freed it.
    op: Mutex<Option<Op>>,
    /// For each operand, where it came from if it is tracked.
    pub inputs: Edges,
    /// `None` for a result that is not `Float`.
    pub outputs: SmallVec<[Option<Slot>; 1]>,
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
    Parameter(Arc<super::Lineage>),
}

pub(crate) type Edges = SmallVec<[Option<Edge>; 3]>;

/// Which op a node is, with what its gradient rule needs.
///
/// Operands are saved as tensors. Results are saved as arrays, or a node would own itself.
#[derive(Clone)]
pub(crate) enum Op {
    /// The operands' values, perhaps stretched, in another precision or on another device. A leaf has no operands.
    Identity,
    Map {
        program: Arc<Program>,
        saved: Vec<(Source, Saved)>,
    },
    Reshape,
    Permute {
        order: PerAxis<usize>,
    },
    /// A view, as it would be laid out if the operand were contiguous.
    Window {
        window: Layout,
    },
    /// `[base, values]`.
    Write {
        window: Layout,
        write: Write,
    },
    Cat {
        axis: usize,
        sizes: Vec<usize>,
    },
    Sum,
    Reduce {
        reduction: Reduction,
        input: DynTensor,
        result: Array,
    },
    RunningSum {
        axis: usize,
    },
    Scan {
        scan: Scan,
        axis: usize,
        input: DynTensor,
        result: Array,
    },
    /// `[left, right, addend]`. A factor is saved if the other is tracked.
    Matmul {
        factors: [Option<DynTensor>; 2],
        column_major: [bool; 2],
        alpha: f64,
        beta: f64,
    },
    #[cfg(feature = "linalg")]
    Factor(Box<super::FactorOp>),
    Gather {
        at: SavedIndex,
    },
    /// `[table, values]`. Only `Mul`, `Max` and `Min` save those two and the result.
    Scatter {
        combine: Combine,
        at: SavedIndex,
        saved: Option<Box<(DynTensor, DynTensor, Array)>>,
    },
    /// Over the last axis.
    Softmax {
        log: bool,
        result: Array,
    },
    /// The tables are not tracked.
    Rope {
        rotation: Rotation,
        composite: FastComposite,
        tables: [DynTensor; 2],
    },
    /// `[x, weight, bias]`.
    BatchNorm(Box<(BatchNormOp, Moments)>),
    Fast {
        form: FastForm,
        composite: FastComposite,
        inputs: Vec<Option<DynTensor>>,
        saved: Vec<Array>,
    },
    Custom {
        rule: Arc<UserRule>,
        inputs: Vec<DynTensor>,
        results: Vec<Array>,
    },
    /// The backward pass of the custom op of this name, which cannot be differentiated.
    Underivable {
        name: &'static str,
    },
    /// The operands are whatever tracked tensors the function used.
    Checkpoint {
        again: Arc<Recompute>,
        draws: Draws,
    },
}

/// The gradient of a custom op.
pub(crate) struct UserRule {
    pub name: &'static str,
    pub is_differentiable: bool,
    pub backward: Box<BackwardFn>,
}

/// From the inputs, the outputs and the outputs' gradients to the inputs' gradients.
type BackwardFn = dyn Fn(&[DynTensor], &[DynTensor], &[DynTensor]) -> Result<Vec<DynTensor>> + Send + Sync;
pub(crate) type Recompute = dyn Fn() -> Result<Vec<DynTensor>> + Send + Sync;
pub(crate) type HookFn = dyn Fn(&DynTensor) -> Option<DynTensor> + Send + Sync;

/// A hook on one result of a node. That of a parameter passes from node to node.
pub(crate) struct Callback {
    pub output: usize,
    pub on_completion: bool,
    /// What the tensor was like when the hook was added.
    pub shape: Shape,
    pub device: AnyDevice,
    /// `None` once it is removed.
    pub run: Mutex<Option<Arc<HookFn>>>,
}

/// An operand or a result of a program.
#[derive(Clone)]
pub(crate) enum Saved {
    Tensor(DynTensor),
    Scalar(Scalar),
    Iota(Layout),
    Result(Array),
}

/// The positions of a [`crate::backend::Kernel::Gather`] or of a scatter.
#[derive(Clone)]
pub(crate) struct SavedIndex {
    pub axis: usize,
    pub index: DynTensor,
    pub wraps: bool,
}

impl Op {
    /// Whether a backward pass gains anything by freeing this. If not, any number of passes can go through it.
    pub fn holds_values(&self) -> bool {
        match self {
            Op::Identity | Op::Reshape | Op::Permute { .. } | Op::Window { .. } | Op::Write { .. } => false,
            Op::Cat { .. } | Op::Sum | Op::RunningSum { .. } => false,
            Op::Map { saved, .. } => {
                saved.iter().any(|(_, value)| matches!(value, Saved::Tensor(_) | Saved::Result(_)))
            }
            _ => true,
        }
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
    pub fn op(&self) -> MutexGuard<'_, Option<Op>> {
        self.op.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn hooks(&self) -> MutexGuard<'_, Vec<Arc<Callback>>> {
        self.hooks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A saved result as a tensor again, so that a further derivative can pass through it.
    pub fn result(self: &Arc<Node>, output: usize, array: Array) -> DynTensor {
        let slot = self.outputs[output].iter().chain(self.outputs.iter().flatten()).next();
        let mut tensor = DynTensor::new(array, slot.expect("a node has a Float result").device.clone());
        if self.outputs[output].is_some() && is_grad_enabled() {
            tensor.inner_mut().origin = Some(Edge { node: self.clone(), output });
        }
        tensor
    }

    /// Lets go of the saved operands first. Then the edges are the only way up the graph.
    fn release(&mut self, parents: &mut SmallVec<[Arc<Node>; 8]>) {
        *self.op.get_mut().unwrap_or_else(PoisonError::into_inner) = None;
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

    pub fn tracks(&self, operand: usize) -> bool {
        self.edges[operand].is_some()
    }

    /// Makes `op` the origin of those results that are `Float`.
    pub fn finish(self, op: Op, results: &mut [DynTensor]) {
        let slot = |result: &DynTensor| {
            let dtype = result.dtype().is_float().then(|| result.dtype().try_into().ok())??;
            let labels = if result.labels().is_empty() { OnceLock::new() } else { result.labels().into() };
            Some(Slot { shape: Shape::from_slice(result.shape()), dtype, device: result.device().clone(), labels })
        };
        let node = Arc::new(Node {
            op: Mutex::new(Some(op)),
            inputs: self.edges,
            outputs: results.iter().map(slot).collect(),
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

impl DynTensor {
    /// Records this fresh result, if any of `operands` is tracked.
    pub(crate) fn recorded(mut self, operands: &[&DynTensor], op: impl FnOnce(&Array) -> Op) -> DynTensor {
        if self.dtype().is_float()
            && let Some(recording) = Recording::of(operands.iter().copied().map(Some))
        {
            recording.finish(op(self.array()), std::slice::from_mut(&mut self));
        }
        self
    }
}
