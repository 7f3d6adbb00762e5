//! Letting one operand serve all the members of a batch that share it, with no copy for each.

use crate::{
    base::{PerAxis, Result, Shape, element_count},
    raw::{AxisSet, DynTensor},
};

/// How the leading axes `own` of an operand broadcast to `batch`.
pub(in crate::raw) struct Sharing<'a> {
    own: &'a [usize],
    batch: &'a [usize],
    stretched: AxisSet,
}

impl<'a> Sharing<'a> {
    pub fn new(own: &'a [usize], batch: &'a [usize]) -> Sharing<'a> {
        Sharing { own, batch, stretched: DynTensor::stretched_axes(own, batch) }
    }

    /// How many members share each part of the operand.
    pub fn count(&self) -> Result<usize> {
        element_count(&self.stretched.iter().map(|&axis| self.batch[axis]).collect::<Shape>())
    }

    /// `(batch.., rest..)` as `(own.., rest.., count)`.
    pub fn folded(&self, x: &DynTensor) -> Result<DynTensor> {
        let shape = [self.own, &x.shape()[self.batch.len()..], &[self.count()?]].concat();
        x.permuted(&self.order(x.rank())).reshaped(&shape)
    }

    /// Undoes [`Sharing::folded`]. The axes between may have changed.
    pub fn unfolded(&self, x: &DynTensor) -> Result<DynTensor> {
        let shape = [self.batch, &x.shape()[self.own.len()..x.rank() - 1]].concat();
        let order = self.order(shape.len());
        Ok(x.reshaped(&order.iter().map(|&axis| shape[axis]).collect::<Shape>())?.unpermuted(&order))
    }

    /// With the stretched axes last.
    fn order(&self, rank: usize) -> PerAxis<usize> {
        (0..rank).filter(|axis| !self.stretched.contains(axis)).chain(self.stretched.iter().copied()).collect()
    }
}
