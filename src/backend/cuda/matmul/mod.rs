//! Matrix products: floats on cuBLAS, and integers as a reduction.

mod few_rows;
mod gemm;

use super::runtime::Stream;
use crate::{
    backend::{Array, Input, Map, Matmul, Reduction},
    base::{Class, DType, Result, Scalar, Shape},
    ir::composite,
};
pub(super) use few_rows::{FewRows, is_in_runs};

/// Beside a deeper product in true f32, copying a bias costs less than the narrower choice of kernels that add one.
const DEEP: usize = 1024;
const SCRATCH_BYTES_PER_MULTIPROCESSOR: usize = 1 << 20;

impl Stream {
    /// About how much memory may hold a factor that is made only to be multiplied. A larger one is made in parts.
    pub fn scratch_bytes(&self) -> usize {
        self.gpu.multiprocessors * SCRATCH_BYTES_PER_MULTIPROCESSOR
    }

    pub fn run_matmul(&self, product: Matmul, output: &Array) -> Result<()> {
        let Matmul { left, right, alpha, addend } = product;
        if left.layout.numel() == 0 {
            return self.write_addend(addend, output);
        }
        if output.dtype.is_int() {
            return self.multiply_integers(product, output);
        }
        if let Some(done) = self.multiply_few_rows(product, output) {
            return done;
        }
        if let Some((Input::Array(addend), beta)) = addend {
            let is_slow = left.dtype == DType::F32 && !self.blas.uses_tf32() && left.shape().last() > Some(&DEEP);
            if beta.to_f64() == 1.0 && !is_slow && self.gemm_with_bias(alpha.to_f64(), [left, right], addend, output)? {
                return Ok(());
            }
            self.copy(addend, output)?;
        }
        self.gemm(alpha.to_f64(), [left, right], addend.map_or(0.0, |(_, beta)| beta.to_f64()), output)
    }

    /// All that is left of a product with nothing to sum.
    fn write_addend(&self, addend: Option<(Input, Scalar)>, output: &Array) -> Result<()> {
        let class = output.dtype.class();
        let Some((addend, beta)) = addend else { return self.fill(Scalar::Int(0).cast(class), output) };
        let program = composite!(Float Int, |a, b| a * b).program(class);
        let precision = if output.dtype == DType::F64 { DType::F64 } else { DType::F32 };
        self.run_map(Map { program, inputs: &[addend, Input::Scalar(beta)], precision }, &[output])
    }

    /// cuBLAS has no such product, so this sums over the middle axis of `(.., m, k, n)`.
    fn multiply_integers(&self, product: Matmul, output: &Array) -> Result<()> {
        let rank = output.layout.rank();
        let with_axis = |array: &Array, axis: usize| {
            let mut layout = array.layout.clone();
            layout.insert_axis(axis, 1, 0);
            array.view(layout)
        };
        let (left, right) = (with_axis(product.left, rank), with_axis(product.right, rank - 2));
        let mut shape = Shape::from_slice(output.shape());
        shape.insert(rank - 1, left.shape()[rank - 1]);

        let (sums, precision) = (self.new_array(output.shape(), DType::I64)?, DType::F32);
        let program = composite!(Int, |a, b| a * b).program(Class::Int);
        let terms = Map { program, inputs: &[Input::Array(&left), Input::Array(&right)], precision };
        self.run_reduce(Reduction::Sum, terms, &shape, &with_axis(&sums, rank - 1))?;

        let (addend, beta) = product.addend.unwrap_or((Input::Scalar(Scalar::Int(0)), Scalar::Int(0)));
        let program = composite!(Int, |sum, alpha, addend, beta| sum * alpha + addend * beta).program(Class::Int);
        let inputs = [Input::Array(&sums), Input::Scalar(product.alpha), addend, Input::Scalar(beta)];
        self.run_map(Map { program, inputs: &inputs, precision }, &[output])
    }
}
