//! Softmax, the norms and cross-entropy: the forms that work row by row over the last axis.

pub(super) mod cross_entropy;
pub(super) mod norm;
mod plan;
pub(super) mod softmax;

use crate::backend::cuda::runtime::Stream;

/// The kernels count columns in 32 bits.
const MOST_WIDTH: usize = 1 << 30;
/// A row has one block. Above this width, a few rows are better left to the composite, which spreads each over the GPU.
const MOST_WIDTH_OF_FEW: usize = 1 << 18;

pub(super) fn accepts(stream: &Stream, shape: &[usize]) -> bool {
    shape.split_last().is_some_and(|(&width, outer)| {
        let are_few = || outer.iter().product::<usize>() * 4 < stream.gpu.multiprocessors;
        width <= MOST_WIDTH_OF_FEW || (width <= MOST_WIDTH && !are_few())
    })
}
