//! The gradients that a backward pass leaves.

use crate::{
    backend::{AnyDevice, Cpu, Reduction},
    base::{Class, DType, Result, ensure},
    ir::{Composite, composite},
    raw::{
        DynTensor, Elementwise, Lineage, TensorId, map, op,
        tape::{Leaf, Order},
        update,
    },
    sorting::inserted,
};
use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

/// The gradient of each leaf that a backward pass reached, found by the leaf's identity.
///
/// Where some leaves are [parameters](crate::nn::Param), the norm and clipping cover those alone, and pass over tracked
/// inputs. To clip one of several models, take its gradients with [`Module::gradients_in`](crate::nn::Module::gradients_in).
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
    by_leaf: BTreeMap<TensorId, DynTensor>,
    /// The leaves that are parameters. One stays here when its gradient is removed.
    parameters: Parameters,
}

/// Each with when it got its gradient.
type Parameters = BTreeMap<TensorId, (Arc<Lineage>, Order)>;

/// The leaves that a store has gradients of.
#[derive(Clone, Debug)]
pub struct Leaves {
    ids: Vec<TensorId>,
    parameters: Parameters,
}

impl Leaves {
    pub(crate) fn are_those_of(&self, other: &Leaves) -> bool {
        self.ids == other.ids
    }

    /// A store with the next of `gradients` for each.
    pub(crate) fn with(&self, gradients: impl Iterator<Item = DynTensor>) -> Gradients {
        Gradients { by_leaf: inserted(self.ids.iter().copied().zip(gradients)), parameters: self.parameters.clone() }
    }
}

impl Gradients {
    pub(crate) fn leaves(&self) -> Leaves {
        Leaves { ids: self.by_leaf.keys().copied().collect(), parameters: self.parameters.clone() }
    }

    /// In the order of [`Gradients::leaves`].
    pub(crate) fn values(&self) -> impl Iterator<Item = &DynTensor> {
        self.by_leaf.values()
    }

    /// An empty store.
    pub fn new() -> Gradients {
        Gradients::default()
    }

    /// A parameter comes twice if its precision or its device changed between two uses.
    pub(super) fn of_leaves(found: impl Iterator<Item = (Leaf, DynTensor)>) -> Result<Gradients> {
        let (mut gradients, now) = (Gradients::new(), Order::next());
        for (leaf, gradient) in found {
            let id = match leaf {
                Leaf::Input(id) => id,
                Leaf::Parameter(lineage) => gradients.parameters.entry(lineage.id).or_insert((lineage, now)).0.id,
            };
            gradients.add(id, gradient)?;
        }
        gradients.follow_moves(&gradients.moved_parameters(&gradients))?;
        Ok(gradients)
    }

    fn add(&mut self, leaf: TensorId, term: DynTensor) -> Result<()> {
        let total = match self.by_leaf.get(&leaf) {
            Some(earlier) => {
                require_one_shape(earlier, &term)?;
                map(addition(), [earlier.into(), term.into()])?
            }
            None => term,
        };
        self.by_leaf.insert(leaf, total);
        Ok(())
    }

    /// The parameter that `heir` was moved from, if its gradient here is `heir`'s now.
    fn forebear_of(&self, heir: &Lineage) -> Option<Arc<Lineage>> {
        heir.inherits_from(|id| Some(self.parameters.get(&id).filter(|_| self.by_leaf.contains_key(&id))?.1))
    }

    /// The parameters of `other` that inherit a gradient here, with their devices.
    fn moved_parameters(&self, other: &Gradients) -> Vec<(Arc<Lineage>, AnyDevice)> {
        let is_unused = |forebear: Arc<Lineage>| forebear.is_dropped() || !other.by_leaf.contains_key(&forebear.id);
        let heirs = other.parameters.values().filter(|(heir, _)| self.forebear_of(heir).is_some_and(is_unused));
        heirs.filter_map(|(heir, _)| Some((heir.clone(), other.by_leaf.get(&heir.id)?.device().clone()))).collect()
    }

    fn follow_moves(&mut self, heirs: &[(Arc<Lineage>, AnyDevice)]) -> Result<()> {
        for (heir, device) in heirs {
            let Some(forebear) = self.forebear_of(heir) else { continue };
            let moved = self.by_leaf[&forebear.id].to(device)?;
            moved.eval()?;
            self.add(heir.id, moved)?;
            self.by_leaf.remove(&forebear.id);
            self.parameters.insert(heir.id, (heir.clone(), Order::next()));
        }
        Ok(())
    }

    /// Where the gradient of `leaf` is, if it has one.
    fn key_of(&self, leaf: &DynTensor) -> Option<TensorId> {
        if self.by_leaf.contains_key(&leaf.id()) {
            Some(leaf.id())
        } else {
            Some(self.forebear_of(lineage_of(leaf)?)?.id)
        }
    }

    /// The gradient of `leaf`, in the shape and on the device that it had in the backward pass.
    pub(crate) fn as_computed(&self, leaf: &DynTensor) -> Option<DynTensor> {
        // Each plane of a complex leaf is a leaf, and the output may depend on only one.
        let Some(planes) = leaf.pair() else { return self.by_leaf.get(&self.key_of(leaf)?).cloned() };
        Some(match planes.each_ref().map(|plane| self.as_computed(plane)) {
            [Some(re), Some(im)] => DynTensor::paired(re, im),
            [Some(re), None] => DynTensor::paired(re.clone(), re.zeros_like().ok()?),
            [None, im] => DynTensor::paired(im.as_ref()?.zeros_like().ok()?, im?),
        })
    }

    /// As [`Gradients::get_dyn`], also for a parameter that has since moved to another device.
    pub(crate) fn brought_to(&self, leaf: &DynTensor) -> Option<DynTensor> {
        self.as_computed(leaf).filter(|gradient| gradient.shape() == leaf.shape())?.to(leaf.device()).ok()
    }

    /// The gradient of `leaf`, in its shape and on its device. It has the leaf's precision, or f32 where half precision
    /// would lose a sum or a scaled value.
    ///
    /// It is `None` if the output did not depend on `leaf`, or if that has been mutated since. A parameter keeps its
    /// gradient through new values of the same shape. After a move to another device, use [`Gradients::get`] or
    /// [`AnyParam::gradient_in`](crate::nn::AnyParam::gradient_in), which bring the gradient along.
    pub fn get_dyn(&self, leaf: &DynTensor) -> Option<DynTensor> {
        self.as_computed(leaf).filter(|gradient| (gradient.shape(), gradient.device()) == (leaf.shape(), leaf.device()))
    }

    /// Sets the gradient of `leaf`, converting it to the leaf's precision. Gives the one that it replaces.
    ///
    /// An f16 leaf takes any other precision as f32, so that a gradient too small for f16 is not lost.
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
            let dtype = if gradient.dtype() == leaf.dtype() { leaf.dtype() } else { with_range(leaf.dtype()) };
            let (gradient, replaced) = (gradient.detach().in_precision(dtype)?, self.brought_to(leaf));
            if let Some(lineage) = lineage_of(leaf) {
                if let Some(forebear) = self.forebear_of(lineage).filter(|forebear| forebear.is_dropped()) {
                    self.by_leaf.remove(&forebear.id);
                }
                self.parameters.insert(lineage.id, (lineage.clone(), Order::next()));
            }
            self.by_leaf.extend(leaf.planes().iter().map(DynTensor::id).zip(gradient.planes().iter().cloned()));
            Ok(replaced)
        })
    }

    /// Takes out the gradient of `leaf`, so that an optimiser leaves that alone.
    pub fn remove_dyn(&mut self, leaf: &DynTensor) -> Option<DynTensor> {
        let gradient = self.brought_to(leaf);
        for key in Vec::from_iter(leaf.planes().iter().filter_map(|plane| self.key_of(plane))) {
            self.by_leaf.remove(&key);
        }
        gradient
    }

    /// How many leaves have a gradient. Each part of a `Complex` leaf counts as one.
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
    /// If a parameter has changed its shape between the passes, `other` has failed, or memory runs out. Then the sums
    /// are as they were.
    #[track_caller]
    pub fn accumulate(&mut self, mut other: Gradients) -> Result<()> {
        op("accumulate", || {
            let add = addition().program(Class::Float);
            DynTensor::eval_all(&Vec::from_iter(other.by_leaf.values()))?;
            self.follow_moves(&self.moved_parameters(&other))?;
            other.follow_moves(&other.moved_parameters(self))?;
            for (leaf, term) in &mut other.by_leaf {
                let Some(total) = self.by_leaf.get_mut(leaf) else {
                    widen(term)?;
                    continue;
                };
                require_one_shape(total, term)?;
                widen(total)?;
                Elementwise::reserve(add, &mut [total], &[(&*term).into()])?;
            }
            self.parameters.extend(other.parameters);
            other.by_leaf.into_iter().try_for_each(|(leaf, term)| match self.by_leaf.entry(leaf) {
                Entry::Occupied(total) => Elementwise::update(add, &mut [total.into_mut()], &[term.into()]),
                Entry::Vacant(place) => {
                    place.insert(term);
                    Ok(())
                }
            })
        })
    }

    /// Multiplies every gradient by `factor`. One in f16 becomes f32, so that undoing a loss scale loses nothing.
    ///
    /// # Errors
    /// If a device refuses the work.
    #[track_caller]
    pub fn scale(&mut self, factor: f64) -> Result<()> {
        op("scale", || {
            self.by_leaf.values_mut().try_for_each(|gradient| {
                *gradient = gradient.in_precision(with_range(gradient.dtype()))?;
                gradient.mul_(factor)
            })
        })
    }

    /// The gradients that the norm and clipping cover.
    fn trained(&self) -> impl Iterator<Item = &DynTensor> {
        self.by_leaf.iter().filter(|(leaf, _)| is_trained(&self.parameters, leaf)).map(|(_, gradient)| gradient)
    }

    fn trained_mut(&mut self) -> impl Iterator<Item = &mut DynTensor> {
        self.by_leaf.iter_mut().filter(|(leaf, _)| is_trained(&self.parameters, leaf)).map(|(_, gradient)| gradient)
    }

    /// The Euclidean norm of the gradients together, as an f64 tensor of rank 0. It does not wait for the device.
    ///
    /// # Errors
    /// If a device refuses the work.
    #[track_caller]
    pub fn norm(&self) -> Result<DynTensor> {
        norm_of(&Vec::from_iter(self.trained()))
    }

    /// Whether every gradient is finite, those of tracked inputs too.
    #[track_caller]
    pub(crate) fn are_finite(&self) -> Result<bool> {
        Ok(norm_of(&Vec::from_iter(self.by_leaf.values()))?.item::<f64>()?.is_finite())
    }

    /// Scales the gradients alike, so that their [norm](Gradients::norm) is at most `max_norm`. Gives what it was.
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
            for gradient in self.trained_mut() {
                let factor = if gradient.dtype() == DType::F64 { &factor } else { &single };
                gradient.mul_(factor.moved(gradient.device())?)?;
            }
            Ok(norm)
        })
    }

    /// Clamps every element of the gradients to within `limit` of zero.
    ///
    /// # Errors
    /// If `limit` is negative or NaN.
    #[track_caller]
    #[doc(alias = "clip_grad_value_")]
    pub fn clip_value(&mut self, limit: f64) -> Result<()> {
        op("clip_value", || {
            ensure!(limit >= 0.0, Value, "the limit must not be negative, but it is {limit}");
            let clamp = composite!(Float, |x, limit| x.max(-limit).min(limit));
            self.trained_mut().try_for_each(|gradient| update(clamp, gradient, &[limit.into()]))
        })
    }
}

#[track_caller]
fn norm_of(gradients: &[&DynTensor]) -> Result<DynTensor> {
    op("norm", || {
        let Some(first) = gradients.first() else { return DynTensor::zeros(&[], DType::F64, &Cpu) };
        let zero = DynTensor::zeros(&[], DType::F64, first.device())?;
        let sum_of_squares = |gradient: &DynTensor| {
            // In f64, since the squares of an exploding gradient overflow f32 just when clipping is needed.
            let operands = &mut [gradient.into()];
            let squares = Elementwise::new(composite!(Float, |x| x * x), operands)?.storing(DType::F64);
            let sum = squares.reduce(Reduction::Sum, &Vec::from_iter(0..gradient.rank()))?;
            sum.reshaped(&[])?.moved(first.device())
        };
        let sums = gradients.iter().copied().map(sum_of_squares).collect::<Result<Vec<_>>>()?;
        // Several are added at once, since on a GPU each addition is a launch.
        let add = composite!(Float, |total, a, b, c, d, e, f, g| total + a + b + c + d + e + f + g);
        let total = sums.chunks(7).try_fold(zero.clone(), |total, sums| {
            let [a, b, c, d, e, f, g] = std::array::from_fn(|at| sums.get(at).unwrap_or(&zero).into());
            map(add, [total.into(), a, b, c, d, e, f, g])
        })?;
        total.sqrt()
    })
}

fn lineage_of(leaf: &DynTensor) -> Option<&Arc<Lineage>> {
    if let Some(Leaf::Parameter(lineage)) = &leaf.origin()?.node.leaf { Some(lineage) } else { None }
}

fn is_trained(parameters: &Parameters, leaf: &TensorId) -> bool {
    parameters.is_empty() || parameters.contains_key(leaf)
}

/// The precision for a gradient that may be very small. bf16 has the range of f32.
fn with_range(dtype: DType) -> DType {
    if dtype == DType::F16 { DType::F32 } else { dtype }
}

fn addition() -> &'static Composite {
    composite!(Float, |total, term| total + term)
}

/// Makes it at least f32, or leaves it as it was.
fn widen(gradient: &mut DynTensor) -> Result<()> {
    let wide = gradient.in_precision(gradient.dtype().accumulator())?;
    wide.eval()?;
    *gradient = wide;
    Ok(())
}

fn require_one_shape(total: &DynTensor, term: &DynTensor) -> Result<()> {
    let (before, after) = (total.describe(), term.describe());
    ensure!(before.sizes == after.sizes, Shape, "a parameter was {before} in one use, and {after} in another");
    Ok(())
}
