//! The order of the values along an axis.

use super::{Primitive, Results, Rules, bind_one, computed_as};
use crate::{
    backend::{Input, Kernel},
    base::{DType, Result},
    ir::Mask,
    raw::{DynTensor, Operand, transform::Items},
};

struct Sort {
    axis: usize,
    count: usize,
    descending: bool,
}

impl Primitive for Sort {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let x = operands[0].given();
        let mut shape = x.layout().shape.clone();
        shape[self.axis] = self.count;
        let kernel = Kernel::Sort { axis: self.axis, descending: self.descending };
        computed_as(x.device(), &kernel, &[Input::Array(x.array())], &shape, DType::I64)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.bind(&Sort { axis: self.axis + 1, ..*self })
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        None
    }
}

impl DynTensor {
    /// The i64 positions that would sort `axis`. The sort is stable, and NaN is largest.
    pub(crate) fn sort_order(&self, axis: usize, descending: bool) -> Result<DynTensor> {
        self.start_of_order(axis, self.shape()[axis], descending)
    }

    /// The first `count` positions of [`DynTensor::sort_order`].
    pub(crate) fn start_of_order(&self, axis: usize, count: usize, descending: bool) -> Result<DynTensor> {
        if count < self.shape()[axis] && !self.device().backend().sorts_partly() {
            return self.sort_order(axis, descending)?.narrowed(axis, 0, count).row_major();
        }
        bind_one(&Sort { axis, count, descending }, &mut [self.into()])
    }
}
