//! Tracking tensors, and asking for their gradients.

use super::bounds::{Inexact, IsFloat, IsScalar};
use super::{Tensor, or_panic};
use crate::autograd::Gradients;
use crate::backend::Device;
use crate::base::{Error, Kind, Result};
use crate::raw::{DynTensor, no_grad};
use crate::shape::{Dims, matching};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Makes this tensor a leaf: ops on it are recorded, and a backward pass gives its gradient.
    ///
    /// A tensor that is already tracked is returned as it is. To start afresh, `detach` it first.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let w = tensor![1.0, 2.0].requires_grad();
    /// assert!((&w * 2.0).is_tracked());
    /// ```
    #[track_caller]
    pub fn requires_grad(self) -> Self
    where
        K: Inexact,
    {
        Tensor::wrap(self.raw.requires_grad(), self.dims)
    }

    /// The same values, cut off from the tape. Nothing is copied.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert!(!tensor![1.0].requires_grad().detach().is_tracked());
    /// ```
    pub fn detach(&self) -> Self
    where
        K: Inexact,
    {
        Tensor::typed(self.raw.detach(), self.dims)
    }

    /// Whether gradients can flow back through this tensor.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let w = tensor![1.0].requires_grad();
    /// assert!(w.is_tracked() && !no_grad(|| &w * 2.0).is_tracked());
    /// ```
    pub fn is_tracked(&self) -> bool
    where
        K: Inexact,
    {
        self.raw.is_tracked()
    }

    /// Whether no recorded op made this tensor. As in PyTorch, that holds of an untracked tensor too.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let w = tensor![1.0].requires_grad();
    /// assert!(w.is_leaf() && !(&w * 2.0).is_leaf());
    /// ```
    pub fn is_leaf(&self) -> bool
    where
        K: Inexact,
    {
        self.raw.is_leaf()
    }

    /// Changes a leaf's values without recording, and keeps its identity, as an optimiser must.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let mut w = tensor![1.0, 2.0].requires_grad();
    /// let id = w.id();
    /// let slope = w.square().sum_all().backward()?.get(&w).unwrap();
    /// w.update_leaf(|values| values - slope * 0.25)?;
    /// assert_eq!((w.id(), w.to_vec::<f32>()?), (id, vec![0.5, 1.0]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the tensor is not a leaf, or `change` gives other sizes, another precision or device, or values that cannot be
    /// computed. It then stays as it was.
    #[track_caller]
    pub fn update_leaf(&mut self, change: impl FnOnce(&Self) -> Self) -> Result<()>
    where
        K: Inexact,
    {
        let values = no_grad(|| change(self));
        self.raw.replace_leaf(&values.raw)
    }

    /// As [`Tensor::update_leaf`], by ops in place and without types.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let mut w = tensor![1.0, 2.0].requires_grad();
    /// w.update_leaf_(|values| values.mul_(0.5))?;
    /// assert!(w.is_leaf() && w.to_vec::<f32>()? == [0.5, 1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`DynTensor::update_leaf_`].
    #[track_caller]
    pub fn update_leaf_(&mut self, change: impl FnOnce(&mut DynTensor) -> Result<()>) -> Result<()>
    where
        K: Inexact,
    {
        self.raw.update_leaf_(change)
    }

    pub(crate) fn overwrite_leaf(&mut self, change: impl FnOnce(&mut DynTensor) -> Result<()>) -> Result<()> {
        self.raw.overwrite_leaf(change)
    }

    /// This tensor in its place on the tape, but with `error` for values.
    pub(crate) fn failed(&self, error: Error) -> Self {
        Tensor::typed(self.raw.failed(error), self.dims)
    }

    /// The name of the recorded op that made this tensor.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let w = tensor![1.0].requires_grad();
    /// assert_eq!((w.producer(), (&w * 2.0).producer()), (None, Some("mul")));
    /// ```
    #[doc(alias = "grad_fn")]
    pub fn producer(&self) -> Option<&'static str>
    where
        K: Inexact,
    {
        self.raw.producer()
    }

    /// The gradient of this rank-0 tensor with respect to every leaf that it depends on.
    ///
    /// Saved values are freed as the pass goes.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let w = Float::full((), 3.0, &Cpu).requires_grad();
    /// let gradients = (&w * &w).backward()?;
    /// assert_eq!(gradients.get(&w).unwrap().item::<f32>()?, 6.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the tensor is not tracked, or an earlier pass has freed the graph.
    #[track_caller]
    pub fn backward(&self) -> Result<Gradients>
    where
        K: IsFloat,
        D: IsScalar,
    {
        self.raw.backward()
    }

    /// As [`Tensor::backward`], but it keeps the saved values, so that another pass can go through the same graph.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let w = Float::full((), 3.0, &Cpu).requires_grad();
    /// let shared = &w * &w;
    /// assert_eq!(shared.backward_retaining()?.get(&w).unwrap().item::<f32>()?, 6.0);
    /// assert_eq!((&shared * 2.0).backward()?.get(&w).unwrap().item::<f32>()?, 12.0);
    /// assert!(shared.backward().is_err());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::backward`].
    #[track_caller]
    #[doc(alias = "retain_graph")]
    pub fn backward_retaining(&self) -> Result<Gradients>
    where
        K: IsFloat,
        D: IsScalar,
    {
        self.raw.backward_retaining()
    }

    /// As [`Tensor::backward`] at any rank: the gradients of the sum of `self * seed`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let w = tensor![1.0, 2.0].requires_grad();
    /// let gradients = (&w * &w).backward_with(&tensor![1.0, 10.0])?;
    /// assert_eq!(gradients.get(&w).unwrap().to_vec::<f32>()?, [2.0, 40.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::backward`].
    ///
    /// # Panics
    /// If an axis of `seed` has another size.
    #[track_caller]
    pub fn backward_with(&self, seed: &Self) -> Result<Gradients>
    where
        K: Inexact,
    {
        matching::same_dims("backward_with", self.dims, seed.dims);
        self.raw.backward_with(self.try_meet("backward_with", seed)?)
    }
}

impl Gradients {
    /// The gradient of `leaf`, which has its type.
    ///
    /// It is `None` if the output did not depend on `leaf`, or if that has been mutated since. A parameter keeps its
    /// gradient through new values of the same shape.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (used, unused) = (tensor![1.0, 2.0].requires_grad(), tensor![3.0].requires_grad());
    /// let gradients = used.slice(s![1]).backward()?;
    /// assert_eq!(gradients.get(&used).unwrap().to_vec::<f32>()?, [0.0, 1.0]);
    /// assert!(gradients.get(&unused).is_none());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    pub fn get<K: Inexact, D: Dims, Dev: Device>(&self, leaf: &Tensor<K, D, Dev>) -> Option<Tensor<K, D, Dev>> {
        self.brought_to(&leaf.raw).map(|gradient| Tensor::typed(gradient, leaf.dims))
    }

    /// Sets the gradient of `leaf`, in the precision that [`Gradients::insert_dyn`] says. Gives the one that it replaces.
    ///
    /// ```
    /// # use dimwise::{autograd::Gradients, prelude::*};
    /// let (w, mut gradients) = (tensor![1.0].requires_grad(), Gradients::new());
    /// assert!(gradients.insert(&w, tensor![5.0]).is_none());
    /// assert_eq!(gradients.get(&w).unwrap().item::<f32>()?, 5.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `leaf` is not a tracked leaf, an axis of `gradient` has another size, or just one of the two is f64.
    #[track_caller]
    pub fn insert<K: Inexact, D: Dims, Dev: Device>(
        &mut self,
        leaf: &Tensor<K, D, Dev>,
        gradient: Tensor<K, D, Dev>,
    ) -> Option<Tensor<K, D, Dev>> {
        matching::same_dims("insert", leaf.dims, gradient.dims);
        or_panic(self.insert_dyn(&leaf.raw, leaf.meet("insert", &gradient).clone()))
            .map(|old| Tensor::typed(old, leaf.dims))
    }

    /// Takes out the gradient of `leaf`, so that an optimiser leaves that alone.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let w = tensor![1.0].requires_grad();
    /// let mut gradients = w.sum_all().backward()?;
    /// assert!(gradients.remove(&w).is_some() && gradients.is_empty());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    pub fn remove<K: Inexact, D: Dims, Dev: Device>(&mut self, leaf: &Tensor<K, D, Dev>) -> Option<Tensor<K, D, Dev>> {
        self.remove_dyn(&leaf.raw).map(|gradient| Tensor::typed(gradient, leaf.dims))
    }
}
