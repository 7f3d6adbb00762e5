//! The settings of a transformer's blocks.

use crate::nn::Activation;

/// The settings of a [`TransformerBlock`](super::TransformerBlock) or a [`DecoderBlock`](super::DecoderBlock).
///
/// ```
/// # use dimwise::nn::{Activation, BlockOptions};
/// let as_in_gpt2 = BlockOptions::new().norm_first().activation(Activation::GeluTanh).dropout(0.1);
/// assert_ne!(as_in_gpt2, BlockOptions::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct BlockOptions {
    pub(super) norm_first: bool,
    pub(super) activation: Activation,
    pub(super) eps: f64,
    pub(super) dropout: f64,
    pub(super) attention_dropout: f64,
    pub(super) activation_dropout: f64,
    pub(super) names: BlockNames,
}

impl Default for BlockOptions {
    fn default() -> Self {
        BlockOptions::new()
    }
}

impl BlockOptions {
    /// A norm after each sum, with an `eps` of 1e-5, ReLU, and no dropout.
    pub const fn new() -> Self {
        BlockOptions {
            norm_first: false,
            activation: Activation::Relu,
            eps: 1e-5,
            dropout: 0.0,
            attention_dropout: 0.0,
            activation_dropout: 0.0,
            names: BlockNames::DEFAULT,
        }
    }

    /// Normalises the input of each branch, and not the sum. A stack of such blocks needs a norm at its end.
    #[doc(alias = "pre_norm")]
    pub fn norm_first(self) -> Self {
        BlockOptions { norm_first: true, ..self }
    }

    /// The activation of the feed-forward branch.
    pub fn activation(self, activation: Activation) -> Self {
        BlockOptions { activation, ..self }
    }

    /// What the norms add to the variance.
    #[doc(alias = "layer_norm_eps")]
    pub fn eps(self, eps: f64) -> Self {
        BlockOptions { eps, ..self }
    }

    /// The dropout on each branch's output. PyTorch's one `dropout` is this and the two below.
    pub fn dropout(self, probability: f64) -> Self {
        BlockOptions { dropout: probability, ..self }
    }

    /// The dropout on the attention weights.
    pub fn attention_dropout(self, probability: f64) -> Self {
        BlockOptions { attention_dropout: probability, ..self }
    }

    /// The dropout after the activation.
    pub fn activation_dropout(self, probability: f64) -> Self {
        BlockOptions { activation_dropout: probability, ..self }
    }

    /// What the block's layers are called in lists and files.
    pub fn names(self, names: BlockNames) -> Self {
        BlockOptions { names, ..self }
    }
}

/// What a block's layers are called. Published models differ in little else, so with their names their files load.
///
/// ```
/// # use dimwise::{nn::{BlockNames, BlockOptions, TransformerBlock}, prelude::*};
/// let projections = ["self.query", "self.key", "self.value", "output.dense"];
/// let options = BlockOptions::new().names(BlockNames { attention: "attention", projections, ..BlockNames::DEFAULT });
/// let block = TransformerBlock::new(Dyn(8), Dyn(2), Dyn(4), Dyn(32), options, &mut Rng::new(0), &Cpu);
/// assert_eq!(block.parameters()[0].0, "attention.self.query.weight");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockNames {
    /// Self-attention.
    pub attention: &'static str,
    /// A decoder's cross-attention.
    pub cross_attention: &'static str,
    /// Within each of those, the layers for the queries, the keys, the values and the output.
    pub projections: [&'static str; 4],
    /// The norm of self-attention.
    pub attention_norm: &'static str,
    /// The norm of cross-attention.
    pub cross_norm: &'static str,
    /// The first layer of the feed-forward branch.
    pub up: &'static str,
    /// Its second layer.
    pub down: &'static str,
    /// Its norm.
    pub feed_forward_norm: &'static str,
}

impl BlockNames {
    /// Each layer is called as its field here is, and the projections as in [`Attention`](crate::nn::Attention).
    pub const DEFAULT: BlockNames = BlockNames {
        attention: "attention",
        cross_attention: "cross_attention",
        projections: ["q_proj", "k_proj", "v_proj", "o_proj"],
        attention_norm: "attention_norm",
        cross_norm: "cross_norm",
        up: "up",
        down: "down",
        feed_forward_norm: "feed_forward_norm",
    };
}
