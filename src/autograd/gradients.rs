//! The gradients that a backward pass leaves.

use crate::{
    backend::{Cpu, Reduction},
    base::{DType, Result, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, TensorId, map, op, update},
};
use std::collections::{BTreeMap, btree_map::Entry};

/// The gradient of each leaf that a backward pass reached, found by the leaf's identity.
///
/// ```
/// # use dimwise::{autograd::Gradients, prelude::*};
/// let w = tensor![1.0, 1.0].requires_grad();
/// let mut gradients = Gradients::new();
/// for micro_batch in [tensor![2.0, 8.0], tensor![4.0, 0.0]] {
///     gradients.accumulate((&w * micro_batch).sum_all().backward()?)?;
/// }
/// gradients.scale(0.5)?;
/// assert_close!(gradients.get(&w).unwrap(), tensor![3.0, 4.0]);
///
/// assert_eq!(gradients.clip_norm(1.0)?.item::<f32>()?, 5.0);
/// assert_close!(gradients.get(&w).unwrap(), tensor![0.6, 0.8]);
/// gradients.clip_value(0.7)?;
/// assert_close!(gradients.get(&w).unwrap(), tensor![0.6, 0.7]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Gradients {
    /// Ordered, so that a sum over all gradients is the same on every run.
    pub(super) by_leaf: BTreeMap<TensorId, DynTensor>,
}

impl Gradients {
    /// An empty store.
    pub fn new() -> Gradients {
        Gradients::default()
    }

    /// The gradient of `leaf`, in its shape and on its device. It has the leaf's precision, or at least f32 after
    /// [`Gradients::accumulate`].
    ///
    /// It is `None` if the output did not depend on `leaf`, or if that has been mutated since.
    pub fn get_dyn(&self, leaf: &DynTensor) -> Option<&DynTensor> {
        self.by_leaf.get(&leaf.id())
    }

    /// Sets the gradient of `leaf`, converting it to the leaf's precision. Gives the one that it replaces.
    ///
    /// # Errors
    /// If `leaf` is not a tracked leaf, or `gradient` has another kind, shape or device.
    #[track_caller]
    pub fn insert_dyn(&mut self, leaf: &DynTensor, gradient: DynTensor) -> Result<Option<DynTensor>> {
        op("insert", || {
            ensure!(leaf.is_tracked() && leaf.is_leaf(), Autograd, "only a tracked leaf has a gradient in the store");
            leaf.common_dtype(&gradient)?;
            let (own, given) = (leaf.describe(), gradient.describe());
            ensure!(own.sizes == given.sizes, Shape, "the leaf is {own}, but the gradient is {given}");
            Ok(self.by_leaf.insert(leaf.id(), gradient.detach().in_precision(leaf.dtype())?))
        })
    }

    /// Takes out the gradient of `leaf`, so that an optimiser leaves that alone.
    pub fn remove_dyn(&mut self, leaf: &DynTensor) -> Option<DynTensor> {
        self.by_leaf.remove(&leaf.id())
    }

    /// How many leaves have a gradient.
    pub fn len(&self) -> usize {
        self.by_leaf.len()
    }

    /// Whether no leaf has a gradient.
    pub fn is_empty(&self) -> bool {
        self.by_leaf.is_empty()
    }

    /// Adds the gradients of another pass, such as that of the next micro-batch.
    ///
    /// Sums are kept in at least f32, since half precision would drop what is small beside the total so far.
    ///
    /// # Errors
    /// If a device refuses the work.
    #[track_caller]
    pub fn accumulate(&mut self, other: Gradients) -> Result<()> {
        op("accumulate", || {
            other.by_leaf.into_iter().try_for_each(|(leaf, gradient)| match self.by_leaf.entry(leaf) {
                Entry::Occupied(total) => {
                    let total = total.into_mut();
                    *total = total.in_precision(total.dtype().accumulator())?;
                    total.add_(gradient)
                }
                Entry::Vacant(place) => {
                    place.insert(gradient.in_precision(gradient.dtype().accumulator())?);
                    Ok(())
                }
            })
        })
    }

    /// Multiplies every gradient by `factor`.
    ///
    /// # Errors
    /// If a device refuses the work.
    #[track_caller]
    pub fn scale(&mut self, factor: f64) -> Result<()> {
        op("scale", || self.by_leaf.values_mut().try_for_each(|gradient| gradient.mul_(factor)))
    }

    /// The Euclidean norm of all the gradients together, as an f64 tensor of rank 0. It does not wait for the device.
    ///
    /// # Errors
    /// If a device refuses the work.
    #[track_caller]
    pub fn norm(&self) -> Result<DynTensor> {
        op("norm", || {
            let Some(first) = self.by_leaf.values().next() else { return DynTensor::zeros(&[], DType::F64, &Cpu) };
            let zero = DynTensor::zeros(&[], DType::F64, first.device())?;
            let sum_of_squares = |gradient: &DynTensor| {
                // In f64, since the squares of an exploding gradient overflow f32 just when clipping is needed.
                let operands = &mut [gradient.into()];
                let squares = Elementwise::new(composite!(Float, |x| x * x), operands)?.storing(DType::F64);
                let sum = squares.reduce(Reduction::Sum, &Vec::from_iter(0..gradient.rank()))?;
                sum.reshaped(&[])?.moved(first.device())
            };
            let sums = self.by_leaf.values().map(sum_of_squares).collect::<Result<Vec<_>>>()?;
            // Several are added at once, since on a GPU each addition is a launch.
            let add = composite!(Float, |total, a, b, c, d, e, f, g| total + a + b + c + d + e + f + g);
            let total = sums.chunks(7).try_fold(zero.clone(), |total, sums| {
                let [a, b, c, d, e, f, g] = std::array::from_fn(|at| sums.get(at).unwrap_or(&zero).into());
                map(add, [total.into(), a, b, c, d, e, f, g])
            })?;
            total.sqrt()
        })
    }

    /// Scales all the gradients alike, so that their [norm](Gradients::norm) is at most `max_norm`. Gives what it was.
    ///
    /// # Errors
    /// If `max_norm` is negative or NaN.
    #[track_caller]
    #[doc(alias = "clip_grad_norm_")]
    pub fn clip_norm(&mut self, max_norm: f64) -> Result<DynTensor> {
        op("clip_norm", || {
            ensure!(max_norm >= 0.0, Value, "the largest norm must not be negative, but it is {max_norm}");
            let norm = self.norm()?;
            let factor =
                map(composite!(Float, |norm, max| (max / (norm + 1e-6)).min(1.0)), [(&norm).into(), max_norm.into()])?;
            let single = factor.in_precision(DType::F32)?;
            for gradient in self.by_leaf.values_mut() {
                let factor = if gradient.dtype() == DType::F64 { &factor } else { &single };
                gradient.mul_(factor.moved(gradient.device())?)?;
            }
            Ok(norm)
        })
    }

    /// Clamps every element of every gradient to within `limit` of zero.
    ///
    /// # Errors
    /// If `limit` is negative or NaN.
    #[track_caller]
    #[doc(alias = "clip_grad_value_")]
    pub fn clip_value(&mut self, limit: f64) -> Result<()> {
        op("clip_value", || {
            ensure!(limit >= 0.0, Value, "the limit must not be negative, but it is {limit}");
            let clamp = composite!(Float, |x, limit| x.max(-limit).min(limit));
            self.by_leaf.values_mut().try_for_each(|gradient| update(clamp, gradient, &[limit.into()]))
        })
    }
}
