//! The tensor whose kind, shape and device are known at run time only.

use super::{tape::Edge, transform::Layer};
use crate::{
    backend::{AnyDevice, Array, Buffer},
    base::{AxisSpec, Class, DType, Error, Layout, PerAxis, Result, ShapeText, ensure, error, resolve_index},
};
use std::{
    cell::Cell,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

/// A tensor whose kind, shape and device are checked at run time, for loaders, tensor networks and ranks above 8.
///
/// It has every op that the typed `Tensor` has, and each returns `Result`. An axis is a position, which counts from the
/// end when negative. Like the typed tensor it is a value: `clone` is cheap, and no write is seen through another one.
///
/// ```
/// use dimwise::{Cpu, DynTensor};
/// let x = DynTensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2], &Cpu)?;
/// assert_eq!(x.mul(&x)?.to_vec::<f32>()?, [1.0, 4.0, 9.0, 16.0]);
/// assert!(x.add(true).is_err());
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone)]
pub struct DynTensor(Arc<Inner>);

#[derive(Clone)]
pub(super) struct Inner {
    /// With a layer or with planes, this only gives the shape and the precision.
    pub array: Array,
    pub device: AnyDevice,
    pub id: TensorId,
    /// The axes as the typed shell knows them, for messages; or nothing.
    pub labels: &'static [AxisSpec],
    pub origin: Option<Edge>,
    /// What the tensor stands for, if it was made within a `vmap` or in forward mode.
    pub layer: Option<Box<Layer>>,
    /// The real and the imaginary parts of a `Complex` tensor. They, and not it, have origins and layers.
    pub planes: Option<Box<[DynTensor; 2]>>,
    /// How many writes have had to copy the whole buffer first.
    pub forced_copies: u8,
}

/// A tensor's identity, which its clones share and a mutation replaces. Leaves are ordered by when they became leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TensorId(u64);

impl TensorId {
    const RUN: u64 = 1 << 10;

    /// Each thread claims a run of identities at a time, so that threads making small tensors share no counter.
    #[inline]
    pub(crate) fn next() -> TensorId {
        thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
        let id = match NEXT.get() {
            id if id.is_multiple_of(TensorId::RUN) => TensorId::latest().0,
            id => id,
        };
        NEXT.set(id + 1);
        TensorId(id)
    }

    /// The first of a new run, and so greater than every identity made before it on any thread.
    pub(super) fn latest() -> TensorId {
        static UNCLAIMED: AtomicU64 = AtomicU64::new(0);
        TensorId(UNCLAIMED.fetch_add(TensorId::RUN, Ordering::Relaxed))
    }
}

impl AsRef<DynTensor> for DynTensor {
    fn as_ref(&self) -> &DynTensor {
        self
    }
}

impl DynTensor {
    /// The size of each axis. See [`Tensor::shape`](crate::Tensor::shape).
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.0.array.shape()
    }

    /// The number of axes. See [`Tensor::rank`](crate::Tensor::rank).
    #[inline]
    #[doc(alias = "dim", alias = "ndim")]
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements. See [`Tensor::numel`](crate::Tensor::numel).
    pub fn numel(&self) -> usize {
        self.layout().numel()
    }

    /// The size of one axis. See [`Tensor::size`](crate::Tensor::size).
    ///
    /// # Errors
    /// If there is no such axis.
    pub fn size(&self, axis: isize) -> Result<usize> {
        Ok(self.shape()[self.axis(axis).map_err(|error| error.in_op("size"))?])
    }

    /// How the elements are stored. See [`Tensor::dtype`](crate::Tensor::dtype).
    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.array.dtype
    }

    /// Where the elements are. See [`Tensor::device`](crate::Tensor::device).
    #[inline]
    pub fn device(&self) -> &AnyDevice {
        &self.0.device
    }

    /// This tensor's identity, which its clones share and a mutation replaces. See [`Tensor::id`](crate::Tensor::id).
    pub fn id(&self) -> TensorId {
        self.0.id
    }

    #[inline]
    pub(crate) fn new(array: Array, device: AnyDevice) -> DynTensor {
        let id = TensorId::next();
        DynTensor(Arc::new(Inner {
            array,
            device,
            id,
            labels: &[],
            origin: None,
            layer: None,
            planes: None,
            forced_copies: 0,
        }))
    }

    /// A tensor of rank 0 with this one's precision, device and labels, for a caller that then gives it the same axes.
    // As the only caller of its `new_cyclic`, it always has that inlined.
    #[inline(never)]
    pub(super) fn scalar_like(&self, buffer: Arc<dyn Buffer>) -> DynTensor {
        let (device, dtype, labels, id) = (self.device().clone(), self.dtype(), self.labels(), TensorId::next());
        // Unlike `Arc::new`, this builds the value where it stays.
        DynTensor(Arc::new_cyclic(|_| {
            let array = Array { buffer, layout: Layout::scalar(), dtype };
            Inner { array, device, id, labels, origin: None, layer: None, planes: None, forced_copies: 0 }
        }))
    }

    pub(crate) fn array(&self) -> &Array {
        &self.0.array
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.0.array.layout
    }

    pub(crate) fn class(&self) -> Class {
        self.dtype().class()
    }

    /// Where this tensor is on the tape, whatever the grad mode.
    pub(crate) fn origin(&self) -> Option<&Edge> {
        self.0.origin.as_ref()
    }

    #[inline]
    pub(crate) fn layer(&self) -> Option<&Layer> {
        self.0.layer.as_deref()
    }

    #[inline]
    pub(crate) fn pair(&self) -> Option<&[DynTensor; 2]> {
        self.0.planes.as_deref()
    }

    /// Why this tensor has no values, where that is already known.
    pub(crate) fn fault(&self) -> Option<&Error> {
        self.planes().iter().find_map(|plane| plane.stored().array().buffer.fault())
    }

    pub(crate) fn labels(&self) -> &'static [AxisSpec] {
        self.0.labels
    }

    /// The same tensor, whose axes messages will call by these names.
    #[inline]
    pub(crate) fn labelled(mut self, labels: &'static [AxisSpec]) -> DynTensor {
        if !std::ptr::eq(self.0.labels, labels) {
            self.relabel(labels);
        }
        self
    }

    #[inline(never)]
    fn relabel(&mut self, labels: &'static [AxisSpec]) {
        if let Some(origin) = self.origin() {
            origin.slot().labels.get_or_init(|| labels);
        }
        self.inner_mut().labels = labels;
    }

    /// The shape as messages show it. A tensor that has just come from a typed one has its axes' names, and the
    /// result of an elementwise op on it may keep them.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch }
    /// assert_eq!(Float::zeros((Batch(32), Dyn(4)), &Cpu).as_dyn().shape_text().to_string(), "(Batch=32, 4)");
    /// ```
    pub fn shape_text(&self) -> impl std::fmt::Display {
        self.describe()
    }

    pub(crate) fn describe(&self) -> ShapeText<'_> {
        ShapeText { sizes: self.shape(), labels: self.labels() }
    }

    /// What messages put after the word "axis": its name, or else its position.
    pub(crate) fn axis_name(&self, axis: usize) -> String {
        axis_name(self.describe(), axis)
    }

    /// The index along each axis of the element at this row-major position.
    pub(crate) fn coordinates(&self, mut position: usize) -> Vec<usize> {
        let mut index = vec![0; self.rank()];
        for (coordinate, size) in index.iter_mut().zip(self.shape()).rev() {
            (*coordinate, position) = (position % size, position / size);
        }
        index
    }

    /// An axis as a position from the front.
    pub(crate) fn axis(&self, axis: isize) -> Result<usize> {
        resolve_index(axis, self.rank()).ok_or_else(|| error!(Shape, "shape {} has no axis {axis}", self.describe()))
    }

    /// Several different axes as positions from the front.
    pub(crate) fn axes(&self, axes: &[isize]) -> Result<PerAxis<usize>> {
        let mut resolved = PerAxis::new();
        for &axis in axes {
            let axis = self.axis(axis)?;
            ensure!(
                !resolved.contains(&axis),
                Shape,
                "axis {} of {} is named twice",
                self.axis_name(axis),
                self.describe()
            );
            resolved.push(axis);
        }
        Ok(resolved)
    }

    /// Refuses a tensor of another kind. `role` is what the message calls it, such as "the mask".
    #[inline]
    pub(crate) fn require(&self, role: &str, kinds: &[Class]) -> Result<()> {
        if kinds.contains(&self.class()) {
            return Ok(());
        }
        Err(wrong_kind(role, kinds, self.class()))
    }

    pub(crate) fn require_device_of(&self, other: &DynTensor) -> Result<()> {
        require_one_device(other.device(), self.device())
    }

    /// The precision that holds both tensors' values, once they are known to be of one kind and on one device.
    pub(crate) fn common_dtype(&self, other: &DynTensor) -> Result<DType> {
        other.require_device_of(self)?;
        self.dtype().promote(other.dtype()).ok_or_else(|| mixed_kinds(self.class(), other.class()))
    }

    pub(super) fn forced_copies(&self) -> u8 {
        self.0.forced_copies
    }

    /// Changes this value only: clones keep what they had. The buffer may still be shared.
    #[inline]
    pub(super) fn inner_mut(&mut self) -> &mut Inner {
        Arc::make_mut(&mut self.0)
    }

    /// As [`DynTensor::inner_mut`], unless there is a clone.
    #[inline(always)]
    pub(super) fn unshared_inner(&mut self) -> Option<&mut Inner> {
        Arc::get_mut(&mut self.0)
    }

    /// Whether a write to the elements would be seen nowhere else, not even at another position of this tensor.
    pub(super) fn is_writable(&mut self) -> bool {
        self.unshared_inner()
            .is_some_and(|inner| Arc::get_mut(&mut inner.array.buffer).is_some() && !inner.array.layout.may_overlap())
    }
}

pub(super) fn axis_name(shape: ShapeText, axis: usize) -> String {
    shape.labels.get(axis).filter(|label| label.has_name()).map_or(axis.to_string(), AxisSpec::to_string)
}

#[inline]
pub(super) fn require_one_device(left: &AnyDevice, right: &AnyDevice) -> Result<()> {
    ensure!(left == right, Device, "the operands are on different devices, {left} and {right}. Move one with `to`.");
    Ok(())
}

#[cold]
pub(super) fn wrong_kind(role: &str, kinds: &[Class], found: Class) -> Error {
    let wanted = kinds.iter().filter(|&&kind| kind != Class::Complex || kinds.len() == 1);
    let wanted = wanted.map(Class::to_string).collect::<Vec<_>>().join(" or ");
    match found {
        Class::Complex => error!(Kind, "{role} must be {wanted}, but it is Complex. Take its `real()` or its `abs()`."),
        _ => error!(Kind, "{role} must be {wanted}, but it is {found}. Convert it with `{}`.", kinds[0].conversion()),
    }
}

pub(super) fn mixed_kinds(left: Class, right: Class) -> Error {
    let widest = [Class::Complex, Class::Float].into_iter().find(|class| [left, right].contains(class));
    let fix = widest.unwrap_or(Class::Int).conversion();
    error!(Kind, "kinds do not mix, and the operands are {left} and {right}. Convert one with `{fix}`.")
}
