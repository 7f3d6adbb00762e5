//! Passing tensors to the function of a transform, and taking its results back.

use super::{Layer, Level};
use crate::{
    base::{DType, Result, Shape},
    raw::{
        DynTensor,
        tape::{Call, Derivative, Push, Recording, Saved, Step, Tangents},
    },
};
use smallvec::smallvec;
use std::sync::Arc;

impl Level {
    /// One item of `stacked`, whose first axis holds them all.
    pub fn item_of(&self, stacked: &DynTensor) -> DynTensor {
        self.entered(stacked, None)
    }

    /// The values of all the items, along a new first axis.
    pub fn stacked(&self, item: &DynTensor) -> Result<DynTensor> {
        if item.is_complex() {
            return item.map_planes(&mut |plane| self.stacked(plane));
        }
        match item.layer().filter(|layer| layer.level == *self) {
            Some(layer) => Ok(layer.values.clone()),
            None => item.expanded(&self.count().iter().chain(item.shape()).copied().collect::<Shape>()),
        }
    }

    /// The number of each item, from `first`.
    pub fn item_number(&self, first: usize, like: &DynTensor) -> Result<DynTensor> {
        let numbers = DynTensor::arange(self.count().unwrap_or(0), DType::I64, like.device())?;
        Ok(self.item_of(&numbers.add(first)?))
    }

    pub(super) fn entered(&self, values: &DynTensor, tangent: Option<&DynTensor>) -> DynTensor {
        if let Some(planes) = values.pair() {
            let [re, im] = [0, 1].map(|number| self.entered(&planes[number], tangent.map(|own| &own.planes()[number])));
            return DynTensor::paired(re, im);
        }
        // With a node of its own, a hook on the tensor takes in no use of `values` from outside.
        let mut tensor = Layer { level: self.clone(), values: values.alias(), tangent: tangent.cloned() }.covered();
        if let Some(recording) = Recording::of([Some(values), tangent]) {
            recording.finish(Some(Call::new(Arc::new(Entry(self.clone())))), std::slice::from_mut(&mut tensor));
        }
        tensor
    }
}

/// The way from a layer's tape to that under it. Its second operand, the tangent, only marks the tensor as tracked.
struct Entry(Level);

impl Derivative for Entry {
    /// An item depends on its own row alone.
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        step.give(0, |stacked| {
            let Some(count) = self.0.count() else { return Ok(gradient) };
            let mut upright = Shape::from_elem(1, stacked.shape.len());
            upright[0] = count;
            let rows = DynTensor::arange(count, DType::I64, gradient.device())?.reshaped(&upright)?;
            rows.eq(self.0.item_number(0, &gradient)?)?.if_else(gradient, 0.0)
        })
    }

    fn forward(&self, _: Saved, mut push: Push) -> Result<Tangents> {
        let own_row = |tangent: DynTensor| match self.0.count() {
            Some(_) => tangent.index_select(0, &self.0.item_number(0, &tangent)?)?.squeezed(&[0]),
            None => Ok(tangent),
        };
        Ok(smallvec![push.take(0).map(own_row).transpose()?])
    }
}
