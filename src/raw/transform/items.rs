//! What a batching rule works with.

use super::{Layer, Level};
use crate::{
    base::{Result, Shape, element_count},
    raw::{DynTensor, Operand, Primitive, Results, bind},
};
use smallvec::SmallVec;

/// The operands of a call within a `vmap`. Those that are mapped have the items along their first axis.
pub(crate) struct Items<'a, 'o> {
    pub level: &'a Level,
    pub count: usize,
    pub operands: &'a mut [Operand<'o>],
    pub is_mapped: SmallVec<[bool; 8]>,
}

/// Runs one call for all the items of `level`.
pub(in crate::raw) fn batched(
    primitive: &dyn Primitive,
    operands: &mut [Operand],
    level: &Level,
    count: usize,
) -> Result<Results> {
    let is_mapped = operands.iter_mut().map(|operand| operand.uncover(level).is_some()).collect();
    let results = primitive.batch(Items { level, count, operands, is_mapped })?;
    Ok(results.into_iter().map(|values| Layer { level: level.clone(), values, tangent: None }.covered()).collect())
}

impl Items<'_, '_> {
    pub fn bind(self, primitive: &dyn Primitive) -> Result<Results> {
        bind(primitive, self.operands)
    }

    pub fn operand(&self, position: usize) -> &DynTensor {
        self.operands[position].given()
    }

    /// The shape of an operand, as one item sees it.
    pub fn item_shape(&self, position: usize) -> &[usize] {
        &self.operand(position).shape()[usize::from(self.is_mapped[position])..]
    }

    /// The shape that holds `shape` for each item.
    pub fn shape_for_all(&self, shape: &[usize]) -> Result<Shape> {
        let shape: Shape = [self.count].iter().chain(shape).copied().collect();
        element_count(&shape).map(|_| shape)
    }

    /// Stretches a shared tensor over the items. Nothing is copied.
    pub fn spread(&mut self, position: usize) -> Result<()> {
        if let Some(shared) = self.operands[position].tensor().filter(|_| !self.is_mapped[position]) {
            self.operands[position] = shared.expanded(&self.shape_for_all(shared.shape())?)?.into();
            self.is_mapped[position] = true;
        }
        Ok(())
    }

    pub fn spread_all(mut self) -> Result<Self> {
        (0..self.operands.len()).try_for_each(|position| self.spread(position)).map(|()| self)
    }

    /// Gives a mapped operand at least `rank` axes after the items, so that it broadcasts as it does for one item.
    pub fn align(&mut self, position: usize, rank: usize) -> Result<()> {
        if self.is_mapped[position] && self.item_shape(position).len() < rank {
            let mut shape = Shape::from_slice(self.operand(position).shape());
            shape.insert_many(1, std::iter::repeat_n(1, rank + 1 - shape.len()));
            self.operands[position] = self.operand(position).reshaped(&shape)?.into();
        }
        Ok(())
    }

    pub fn aligned(mut self, rank: usize) -> Result<Self> {
        (0..self.operands.len()).try_for_each(|position| self.align(position, rank)).map(|()| self)
    }
}
