//! T5's encoder and decoder.

use super::config::T5Config;
use super::layers::{Attention, FeedForward, RelativeBias, Residual};
use crate::axes::{Batch, Head, Hidden, Padding, Seq, Token};
use crate::seq2seq::{Features, LayerMemory, Memory};
use dimwise::nn::{CrossCache, Dropout, RmsNorm};
use dimwise::{Result, prelude::*};

#[derive(Clone, Debug, Module)]
pub(super) struct Encoder<Dev: Device> {
    #[module(name = "block.0.layer.0.SelfAttention.relative_attention_bias")]
    bias: RelativeBias<Dev>,
    block: Vec<EncoderBlock<Dev>>,
    final_layer_norm: RmsNorm<Hidden, Dev>,
    dropout: Dropout,
}

#[checked]
impl<Dev: Device> Encoder<Dev> {
    pub fn new(config: T5Config, rng: &mut Rng, device: &Dev) -> Self {
        Encoder {
            bias: RelativeBias::new(config, true, rng, device),
            block: (0..config.encoder_layers).map(|_| EncoderBlock::new(config, rng, device)).collect(),
            final_layer_norm: RmsNorm::new(config.hidden, device).eps(config.eps),
            dropout: Dropout::new(config.dropout, rng),
        }
    }

    pub fn forward(
        &self,
        x: Features<Token, Dev>,
        padding: Option<&Padding<Token, Dev>>,
    ) -> Result<Features<Token, Dev>> {
        let (batch, tokens, _) = x.dims();
        let bias = self.bias.forward(tokens, Prime(tokens))?;
        let bias = bias.expand((batch, bias.axis(Head), tokens, Prime(tokens)));
        let bias = Bias(bias.key_masked(padding, f64::NEG_INFINITY));
        let x = self.block.iter().fold(self.dropout.forward(&x), |x, block| block.forward(x, &bias));
        Ok(self.dropout.forward(&self.final_layer_norm.forward(&x)))
    }
}

#[derive(Clone, Debug, Module)]
struct EncoderBlock<Dev: Device> {
    #[module(name = "layer.0.SelfAttention")]
    attention: Attention<Dev>,
    #[module(name = "layer.1.DenseReluDense")]
    feed_forward: FeedForward<Dev>,
    layer: [Residual<Dev>; 2],
}

type SourceBias<Dev> = Bias<Tensor<Float, (Batch, Head, Token, Prime<Token>), Dev>>;

#[checked]
impl<Dev: Device> EncoderBlock<Dev> {
    fn new(config: T5Config, rng: &mut Rng, device: &Dev) -> Self {
        EncoderBlock {
            attention: Attention::new(config, rng, device),
            feed_forward: FeedForward::new(config, rng, device),
            layer: [(); 2].map(|()| Residual::new(config, rng, device)),
        }
    }

    fn forward(&self, x: Features<Token, Dev>, bias: &SourceBias<Dev>) -> Features<Token, Dev> {
        let x = self.layer[0].forward(x, |x| {
            let (keys, values) = self.attention.keys_and_values(x);
            let options = AttentionOptions::new().mask(bias).dropout_from(&self.attention.dropout);
            self.attention.forward(x, (&keys, &values), options)
        });
        self.layer[1].forward(x, |x| self.feed_forward.forward(x))
    }
}

#[derive(Clone, Debug, Module)]
pub(super) struct Decoder<Dev: Device> {
    #[module(name = "block.0.layer.0.SelfAttention.relative_attention_bias")]
    bias: RelativeBias<Dev>,
    block: Vec<DecoderBlock<Dev>>,
    final_layer_norm: RmsNorm<Hidden, Dev>,
    dropout: Dropout,
}

#[checked]
impl<Dev: Device> Decoder<Dev> {
    pub fn new(config: T5Config, rng: &mut Rng, device: &Dev) -> Self {
        Decoder {
            bias: RelativeBias::new(config, false, rng, device),
            block: (0..config.decoder_layers).map(|_| DecoderBlock::new(config, rng, device)).collect(),
            final_layer_norm: RmsNorm::new(config.hidden, device).eps(config.eps),
            dropout: Dropout::new(config.dropout, rng),
        }
    }

    pub fn memory(&self, source: &Features<Token, Dev>, padding: Option<&Padding<Token, Dev>>) -> Memory<Token, Dev> {
        let projected = self.block.iter().map(|block| block.cross_attention.keys_and_values(source));
        Memory::new(source.axis(Batch), projected.map(|(keys, values)| CrossCache::new(&keys, &values)), padding)
    }

    /// Reads `x`, whose first position is `start`.
    pub fn forward(
        &self,
        x: Features<Seq, Dev>,
        start: usize,
        memory: &mut Memory<Token, Dev>,
    ) -> Result<Features<Seq, Dev>> {
        let bias = Bias(self.bias.forward(x.axis(Seq), Prime(Seq(start + x.size(Seq))))?);
        let (layers, padding) = (self.block.iter().zip(&mut memory.layers), memory.padding.as_ref());
        let x = layers.fold(self.dropout.forward(&x), |x, (block, memory)| block.forward(x, &bias, memory, padding));
        Ok(self.dropout.forward(&self.final_layer_norm.forward(&x)))
    }
}

#[derive(Clone, Debug, Module)]
struct DecoderBlock<Dev: Device> {
    #[module(name = "layer.0.SelfAttention")]
    attention: Attention<Dev>,
    #[module(name = "layer.1.EncDecAttention")]
    cross_attention: Attention<Dev>,
    #[module(name = "layer.2.DenseReluDense")]
    feed_forward: FeedForward<Dev>,
    layer: [Residual<Dev>; 3],
}

type WrittenBias<Dev> = Bias<Tensor<Float, (Head, Seq, Prime<Seq>), Dev>>;

#[checked]
impl<Dev: Device> DecoderBlock<Dev> {
    fn new(config: T5Config, rng: &mut Rng, device: &Dev) -> Self {
        DecoderBlock {
            attention: Attention::new(config, rng, device),
            cross_attention: Attention::new(config, rng, device),
            feed_forward: FeedForward::new(config, rng, device),
            layer: [(); 3].map(|()| Residual::new(config, rng, device)),
        }
    }

    fn forward(
        &self,
        x: Features<Seq, Dev>,
        bias: &WrittenBias<Dev>,
        memory: &mut LayerMemory<Token, Dev>,
        padding: Option<&Padding<Token, Dev>>,
    ) -> Features<Seq, Dev> {
        let x = self.layer[0].forward(x, |x| {
            let (keys, values) = self.attention.keys_and_values(x);
            let written = memory.written.append(&keys, &values);
            let options = AttentionOptions::new().causal().mask(bias).dropout_from(&self.attention.dropout);
            self.attention.forward(x, (&written.keys, &written.values), options)
        });
        let x = self.layer[1].forward(x, |x| {
            let source = memory.source.contents();
            let options = AttentionOptions::new().key_mask(padding).dropout_from(&self.cross_attention.dropout);
            self.cross_attention.forward(x, (&source.keys, &source.values), options)
        });
        self.layer[2].forward(x, |x| self.feed_forward.forward(x))
    }
}
