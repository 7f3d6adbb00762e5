//! Factorisations, which `dimwise_linalg` shares among the threads.

use super::{contiguous_as, out_of_memory};
use crate::{
    backend::{Array, Factorisation, Input},
    base::{DType, Result},
};
use dimwise_linalg::{Matrices, Operands, order_of};
use std::borrow::Cow;

pub(super) fn factorise(factorisation: Factorisation, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
    let (result, lists) = outputs.split_first_mut().expect("every job has a result");
    let (mut matrices, mut pivots) = (Vec::new(), None);
    for input in inputs.iter().map(Input::expect_array) {
        if input.dtype.is_float() {
            matrices.push(Dense::of(input, matches!(factorisation, Factorisation::Real(_)))?);
        } else if input.layout.numel() > 0 {
            pivots = Some(contiguous_as(input, DType::I64)?);
        }
    }
    let pivots = pivots.as_ref().map_or(&[][..], |pivots| pivots.as_slice());
    let Some((job, parts)) = factorisation.job() else {
        let rows = result.shape()[result.layout.rank() - 1];
        let each = pivots.len() / (result.layout.numel() / rows);
        for (index, order) in result.as_mut_slice().chunks_mut(rows).enumerate() {
            order_of(&pivots[index * each..][..each], order);
        }
        return Ok(());
    };
    let count = result.shape()[..result.layout.rank() - 2].iter().product();
    let matrices = [0, 1].map(|at| matrices.get(at).map(|dense| dense.matrices(parts)).unwrap_or_default());
    let mut lists = lists.iter_mut();
    let lists = [(); 2].map(|()| lists.next().map(|list| list.as_mut_slice()).unwrap_or_default());
    let operands = Operands { is_complex: parts == 2, matrices, pivots };
    dimwise_linalg::run(job, count, operands, result.as_mut_slice(), lists).map_err(out_of_memory)
}

/// Contiguous matrices, or their contiguous transposes.
struct Dense<'a> {
    array: Cow<'a, Array>,
    is_transposed: bool,
}

impl<'a> Dense<'a> {
    fn of(array: &'a Array, may_transpose: bool) -> Result<Dense<'a>> {
        let (mut turned, last) = (array.layout.clone(), array.layout.rank() - 1);
        turned.shape.swap(last - 1, last);
        turned.strides.swap(last - 1, last);
        let is_transposed = may_transpose && turned.is_contiguous();
        let array = if is_transposed { Cow::Owned(array.view(turned)) } else { contiguous_as(array, DType::F64)? };
        Ok(Dense { array, is_transposed })
    }

    fn matrices(&self, parts: usize) -> Matrices<'_> {
        let [down, across] = *self.array.shape().last_chunk().expect("a matrix has two axes");
        let shape = if self.is_transposed { [across, down] } else { [down, across / parts] };
        Matrices { data: self.array.as_slice(), shape, is_column_major: self.is_transposed }
    }
}
