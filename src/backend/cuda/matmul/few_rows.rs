//! The launch of `few_rows.cu`, for products such as those that decode one token.

use super::super::{
    runtime::{Define, Launch, Stream, WARP, is_aligned},
    strided::needs_wide_index,
};
use crate::{
    backend::{Array, Matmul},
    base::{DType, Result},
};
use dimwise_cuda_kernels::FEW_ROWS;

/// The rows of the weights that a block takes. Each load of `x` serves them all.
const OUTPUTS: usize = 4;

/// `result = alpha * x · weightsᵀ + beta * addend`, for a contiguous result with the rows of `x`.
pub(in super::super) struct FewRows<'a> {
    /// Its rows are made of aligned runs.
    pub x: &'a Array,
    pub alpha: f64,
    pub addend: Option<(&'a Array, f64)>,
    pub result: &'a Array,
    /// The weights that a thread loads at once.
    pub run: usize,
    /// `BITS` and `Weight`.
    pub weights: (usize, DType),
}

impl<'a> FewRows<'a> {
    /// # Safety
    /// `pass_weights` must give the kernel's `Weights`, with a row of aligned runs for each column of the result.
    pub unsafe fn run(self, stream: &'a Stream, pass_weights: impl FnOnce(&mut Launch<'a>)) -> Result<()> {
        let FewRows { x, alpha, addend, result, run, weights: (bits, weight) } = self;
        let (&[rows, depth], outputs) = (x.shape(), result.shape()[1]) else { unreachable!("x is a matrix") };
        let defines: [(_, Define); 8] = [
            ("T", x.dtype.into()),
            ("Out", result.dtype.into()),
            ("Weight", weight.into()),
            ("BITS", bits.into()),
            ("ROWS", rows.next_power_of_two().into()),
            ("OUTPUTS", OUTPUTS.into()),
            ("RUN", run.into()),
            ("WIDE_INDEX", needs_wide_index(depth, &[]).into()),
        ];
        let mut launch = stream.launch(stream.gpu.kernel(FEW_ROWS, "multiply_few_rows", &defines)?);
        launch.reads(x).value(x.layout.strides[0] as i64).value(rows as u32).structure(pass_weights);
        launch.size(outputs).size(depth).value(alpha as f32).value(addend.map_or(0.0, |(_, beta)| beta as f32));
        let addend = addend.map(|(addend, _)| addend);
        let strides = [1, 0].map(|axis| addend.map_or(0, |addend| addend.layout.broadcast_stride(axis, 2)));
        launch.reads(addend).strides(&strides).writes(result);
        // Where arithmetic outweighs the loads, more warps only add to the cost of merging their sums.
        let most_threads = if bits == 0 && rows == 1 { 256 } else { 128 };
        let threads = (depth / run).next_multiple_of(WARP).min(most_threads);
        // SAFETY: both factors are whole runs, and a warp has a thread for each of a block's results.
        unsafe { launch.run(stream.grid(outputs.div_ceil(OUTPUTS), threads)) }
    }
}

/// Whether a matrix's lines along `axis` can be loaded `run` elements at a time.
pub(in super::super) fn is_in_runs(matrix: &Array, axis: usize, run: usize) -> bool {
    let (shape, strides) = (matrix.shape(), &matrix.layout.strides);
    strides[axis] == 1
        && shape[axis].is_multiple_of(run)
        && (shape[1 - axis] == 1 || strides[1 - axis].unsigned_abs().is_multiple_of(run))
        && is_aligned(matrix, run)
}

impl Stream {
    /// One launch that needs no copy of the addend or of a narrower factor, if the product suits it.
    pub(super) fn multiply_few_rows(&self, product: Matmul, result: &Array) -> Option<Result<()>> {
        let Matmul { left: x, right, alpha, addend } = product;
        let (&[rows, depth], run) = (x.shape(), 16 / right.dtype.size_in_bytes()) else { return None };
        // A block walks the whole depth, so a deep product needs enough of them to fill the GPU.
        let is_spread = depth <= 8192 || result.shape()[1] >= OUTPUTS * self.gpu.multiprocessors;
        // With more rows tensor cores are faster, if they can take the factors as they are.
        let most_rows = if x.dtype == right.dtype && x.dtype != DType::F32 { 4 } else { 8 };
        let suits = rows <= most_rows && result.dtype != DType::F64 && is_spread;
        if !(suits && is_in_runs(x, 1, run) && is_in_runs(right, 0, run)) {
            return None;
        }
        let addend = addend.map(|(input, beta)| (input.array().unwrap_or(result), beta));
        let addend = addend.map(|(array, beta)| (array, beta.to_f64()));
        let few = FewRows { x, alpha: alpha.to_f64(), addend, result, run, weights: (0, right.dtype) };
        // SAFETY: the right factor's columns are aligned runs.
        Some(unsafe {
            few.run(self, |weights| {
                weights.reads(right).value(right.layout.strides[1] as i64);
            })
        })
    }
}
