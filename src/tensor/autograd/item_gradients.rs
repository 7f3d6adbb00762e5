//! A store of gradients for each item of a `vmap`.

use super::{
    Bundle, Stacks,
    bundle::{Sealed, flatten},
};
use crate::autograd::{Gradients, Leaves};
use crate::backend::{Device, Reduction};
use crate::base::{Result, ensure};
use crate::raw::{DynTensor, op};
use crate::shape::{Concat, Dim, Dims};
use crate::tensor::{Tensor, bounds::Inexact};

/// The gradient of each leaf for each item, along the axes `Items`. It is what [`vmap`](crate::autograd::vmap) makes of
/// [`Gradients`].
///
/// ```
/// # use dimwise::{autograd::vmap, prelude::*};
/// dims! { Batch }
/// let (w, x) = (tensor![1.0, 1.0].requires_grad(), tensor![[3.0, 4.0], [0.0, 0.5]].with_axis(Axis::<0>, Batch));
/// let clipped = vmap(Batch, &x, |x| {
///     let mut gradients = (x * &w).sum_all().backward()?;
///     gradients.clip_norm(1.0)?;
///     Ok(gradients)
/// })?;
/// assert_close!(clipped.get(&w).unwrap().slice(s![0]), tensor![0.6, 0.8]);
/// assert_close!(clipped.mean()?.get(&w).unwrap(), tensor![0.3, 0.65]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "per_sample_grad")]
pub struct ItemGradients<Items: Dims> {
    items: Items,
    /// Each gradient has the items' axes before its leaf's.
    stacked: Gradients,
}

impl<Items: Dims> ItemGradients<Items> {
    /// Each item's gradient of `leaf`, or `None` where [`Gradients::get`] would give that.
    pub fn get<K: Inexact, D: Dims, Dev: Device>(
        &self,
        leaf: &Tensor<K, D, Dev>,
    ) -> Option<Tensor<K, Items::Joined, Dev>>
    where
        Items: Concat<D>,
    {
        Some(Tensor::typed(self.get_dyn(&leaf.raw)?, self.items.concat(leaf.dims)))
    }

    /// As [`ItemGradients::get`], for any parameter of a module.
    pub fn get_dyn(&self, leaf: &DynTensor) -> Option<DynTensor> {
        let stacked = self.stacked.as_computed(leaf).filter(|stacked| stacked.shape()[Items::RANK..] == *leaf.shape());
        stacked?.to(leaf.device()).ok()
    }

    /// The sum over the items, in at least f32, as an optimiser takes it.
    ///
    /// # Errors
    /// If a device refuses the work.
    #[track_caller]
    pub fn sum(&self) -> Result<Gradients> {
        op("sum", || {
            let axes = Vec::from_iter(0..Items::RANK);
            let total =
                |all: &DynTensor| all.reduced_as(Reduction::Sum, &axes, all.dtype().accumulator())?.squeezed(&axes);
            Ok(self.stacked.leaves().with(self.stacked.values().map(total).collect::<Result<Vec<_>>>()?.into_iter()))
        })
    }

    /// As [`ItemGradients::sum`], divided by the number of items.
    ///
    /// # Errors
    /// If there are no items, or a device refuses the work.
    #[track_caller]
    pub fn mean(&self) -> Result<Gradients> {
        let (mut total, count) = (self.sum()?, self.items.merged().size());
        ensure!(
            count > 0,
            Value,
            "mean: there are no items, so their gradients have no mean. Use `sum`, and `scale` it."
        );
        total.scale(1.0 / count as f64).map(|()| total)
    }
}

impl Sealed for Gradients {}

impl Bundle for Gradients {
    type Shapes = Leaves;

    fn shapes(&self) -> Leaves {
        self.leaves()
    }

    fn push_to(&self, flat: &mut Vec<DynTensor>) {
        flat.extend(self.values().cloned());
    }

    fn take_from(leaves: &Leaves, flat: &mut dyn Iterator<Item = DynTensor>) -> Self {
        leaves.with(flat)
    }

    fn match_shapes(op: &'static str, left: &Leaves, right: &Leaves) {
        assert!(left.are_those_of(right), "{op}: two stores hold the gradients of different leaves");
    }

    fn match_precisions(&self, _: &'static str, _: &Self) -> Result<()> {
        Ok(())
    }
}

impl<Front: Dims> Stacks<Front> for Gradients {
    type Stacked = ItemGradients<Front>;

    fn stacked(front: Front, leaves: &Leaves) -> (Front, Leaves) {
        (front, leaves.clone())
    }
}

impl<Items: Dims> Sealed for ItemGradients<Items> {}

impl<Items: Dims> Bundle for ItemGradients<Items> {
    type Shapes = (Items, Leaves);

    fn shapes(&self) -> Self::Shapes {
        (self.items, self.stacked.leaves())
    }

    fn push_to(&self, flat: &mut Vec<DynTensor>) {
        flat.extend(flatten(&self.stacked));
    }

    fn take_from((items, leaves): &Self::Shapes, flat: &mut dyn Iterator<Item = DynTensor>) -> Self {
        ItemGradients { items: *items, stacked: leaves.with(flat) }
    }

    fn match_shapes(op: &'static str, left: &Self::Shapes, right: &Self::Shapes) {
        Gradients::match_shapes(op, &left.1, &right.1);
    }

    fn match_precisions(&self, _: &'static str, _: &Self) -> Result<()> {
        Ok(())
    }
}

impl<Front: Concat<Items>, Items: Dims> Stacks<Front> for ItemGradients<Items> {
    type Stacked = ItemGradients<Front::Joined>;

    fn stacked(front: Front, (items, leaves): &Self::Shapes) -> (Front::Joined, Leaves) {
        (front.concat(*items), leaves.clone())
    }
}
