//! What the encoders of texts and pictures share.

pub(crate) mod config;
mod labels;
mod named;

pub use labels::{Labels, Prediction};
pub(crate) use named::Named;

use crate::axes::{Head, HeadDim, Hidden, Inner};
use dimwise::nn::{BlockOptions, Linear, Param, TransformerBlock};
use dimwise::{FloatType, prelude::*};

/// How many texts or pictures a pipeline gives its model at once, unless it is told otherwise.
#[cfg(any(feature = "images", feature = "text"))]
pub(crate) const BATCH_SIZE: std::num::NonZeroUsize = std::num::NonZeroUsize::new(32).unwrap();

pub(crate) type Block<Dev> = TransformerBlock<Hidden, Head, HeadDim, Inner, Dev>;

/// The sizes and options of a run of like blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stack {
    pub depth: usize,
    pub hidden: Hidden,
    pub heads: Prod<Head, HeadDim>,
    pub inner: Inner,
    pub options: BlockOptions,
}

impl Stack {
    pub fn blocks(&self, rng: &mut Rng) -> Vec<Block<Meta>> {
        let Stack { depth, hidden, heads: Prod(heads, head_dim), inner, options } = *self;
        (0..depth).map(|_| Block::new(hidden, heads, head_dim, inner, options, rng, &Meta)).collect()
    }
}

/// The precision of the activations beside weights of this one.
pub(crate) fn working_precision(weights: FloatType) -> FloatType {
    if weights == F64 { F64 } else { F32 }
}

/// Values that were read out of weights, as activations.
pub(crate) fn widened<D: Dims, Dev: Device>(values: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
    values.to_dtype(working_precision(values.dtype()))
}

/// Gives a layer of a new head small weights and no bias, so that its first gradients do not wreck the encoder.
pub(crate) fn restart<In: Dim, Out: Dim, Dev: Device>(layer: &mut Linear<In, Out, Dev>, spread: f64, rng: &mut Rng) {
    let (dims, device) = (layer.weight.dims(), layer.weight.device());
    layer.weight = Param::new(Float::normal(dims, 0.0, spread, rng, &device));
    layer.bias = Some(Param::new(Float::zeros((dims.0,), &device)));
}
