//! Whisper's encoder and decoder.

use super::config::{Stack, WhisperConfig};
use super::noise::Noise;
use crate::axes::{Batch, Frame, Head, HeadDim, Hidden, Inner, Mel, Seq, Spectrograms, Time, Tokens, Vocab};
use crate::encoder::{widened, working_precision};
use crate::error::ensure;
use crate::seq2seq::{Features, Memory};
use dimwise::nn::{Buffer, Conv1d, DecoderBlock, Dropout, Embedding, LayerNorm, TransformerBlock};
use dimwise::{Result, prelude::*};

#[derive(Clone, Debug, Module)]
pub(super) struct Encoder<Dev: Device> {
    conv1: Conv1d<Mel, Hidden, Dev>,
    conv2: Conv1d<Hidden, Hidden, Dev>,
    #[module(name = "embed_positions.weight")]
    positions: Buffer<Float, (Frame, Hidden), Dev>,
    layers: Vec<TransformerBlock<Hidden, Head, HeadDim, Inner, Dev>>,
    layer_norm: LayerNorm<Hidden, Dev>,
    dropout: Dropout,
    noise: Noise,
    config: WhisperConfig,
}

#[checked]
impl<Dev: Device> Encoder<Dev> {
    pub fn new(config: WhisperConfig, rng: &mut Rng, device: &Dev) -> Self {
        let WhisperConfig { hidden, encoder: Stack { layers, heads, head_dim, inner, .. }, .. } = config;
        let block = |rng: &mut Rng| {
            let mut block = TransformerBlock::new(hidden, heads, head_dim, inner, config.block, rng, device);
            block.attention.k_proj.bias = None;
            block
        };
        Encoder {
            conv1: Conv1d::new(config.mels, hidden, 3, ConvOptions::new().padding(1), rng, device),
            conv2: Conv1d::new(hidden, hidden, 3, ConvOptions::new().stride(2).padding(1), rng, device),
            positions: Buffer::new(sinusoids(config.frames, hidden, device)),
            layers: (0..layers).map(|_| block(rng)).collect(),
            layer_norm: LayerNorm::new(hidden, device),
            dropout: Dropout::new(config.dropout, rng),
            noise: Noise::new(rng),
            config,
        }
    }

    pub fn forward(&self, spectrograms: &Spectrograms<Dev>) -> Result<Features<Frame, Dev>> {
        let (dims @ (batch, mels, steps), device) = (spectrograms.dims(), &spectrograms.device());
        let window = (self.config.mels, Time(2 * self.config.frames.size()));
        ensure!((mels, steps) == window, Shape, "Whisper hears {window:?} at a time, but it is given {dims:?}");

        let mut x = spectrograms.to_dtype(working_precision(self.conv1.weight.dtype()));
        if let Some(hidden) = self.noise.spans(self.config.hidden_steps, (batch, steps), device)? {
            x = x.masked_fill(&hidden.slice(s![.., None, ..]), 0.0);
        }
        if let Some(hidden) = self.noise.spans(self.config.hidden_mels, (batch, mels), device)? {
            x = x.masked_fill(&hidden.slice(s![.., .., None]), 0.0);
        }
        let x = self.conv2.forward(&self.conv1.forward(&x).gelu()).gelu();
        let mut x = self.dropout.forward(&(x.with_axis(Time, Frame).t().contiguous() + self.positions.get()));
        for layer in &self.layers {
            if self.noise.keeps_layer(self.config.encoder.layer_drop)? {
                x = layer.forward(&x, None, AttentionOptions::new());
            }
        }
        Ok(self.layer_norm.forward(&x))
    }
}

/// Sines and then cosines of each position, at rates that fall geometrically from 1 to 1 / 10,000.
fn sinusoids<Dev: Device>(frames: Frame, hidden: Hidden, device: &Dev) -> Tensor<Float, (Frame, Hidden), Dev> {
    let pairs = hidden.size().div_ceil(2);
    let rates = (Float::arange(Hidden(pairs), device) * (-10_000_f64.ln() / (pairs - 1).max(1) as f64)).exp();
    let angles = einsum!("t, h -> t h", Float::arange(frames, device), rates);
    cat([angles.sin(), angles.cos()], Hidden).narrow(Hidden, 0, hidden)
}

#[derive(Clone, Debug, Module)]
pub(super) struct Decoder<Dev: Device> {
    pub embed_tokens: Embedding<Vocab, Hidden, Dev>,
    embed_positions: Embedding<Seq, Hidden, Dev>,
    layers: Vec<DecoderBlock<Hidden, Head, HeadDim, Inner, Dev>>,
    layer_norm: LayerNorm<Hidden, Dev>,
    dropout: Dropout,
    noise: Noise,
    config: WhisperConfig,
}

#[checked]
impl<Dev: Device> Decoder<Dev> {
    pub fn new(config: WhisperConfig, rng: &mut Rng, device: &Dev) -> Self {
        let WhisperConfig { hidden, decoder: Stack { layers, heads, head_dim, inner, .. }, .. } = config;
        let block = |rng: &mut Rng| {
            let mut decoder = DecoderBlock::new(hidden, heads, head_dim, inner, config.block, rng, device);
            (decoder.block.attention.k_proj.bias, decoder.cross_attention.k_proj.bias) = (None, None);
            decoder
        };
        let lookup = config.pad.into_iter().fold(EmbeddingOptions::new(), EmbeddingOptions::padding_idx);
        Decoder {
            embed_tokens: Embedding::new_with(config.vocab, hidden, lookup, rng, device),
            embed_positions: Embedding::new(config.positions, hidden, rng, device),
            layers: (0..layers).map(|_| block(rng)).collect(),
            layer_norm: LayerNorm::new(hidden, device),
            dropout: Dropout::new(config.dropout, rng),
            noise: Noise::new(rng),
            config,
        }
    }

    pub fn memory(&self, sound: &Features<Frame, Dev>) -> Memory<Frame, Dev> {
        Memory::new(sound.axis(Batch), self.layers.iter().map(|layer| layer.cache_source(sound)), None)
    }

    pub fn forward(&self, tokens: &Tokens<Dev>, memory: &mut Memory<Frame, Dev>) -> Result<Features<Seq, Dev>> {
        let (start, Seq(limit)) = (memory.start_of(tokens)?, self.config.positions);
        let end = start + tokens.size(Seq);
        ensure!(end <= limit, Value, "the decoder is given {end} tokens, but max_target_positions is {limit}");
        let places = Idx::<Seq>::from_vec((start as i64..end as i64).collect(), (tokens.axis(Seq),), &tokens.device())?;

        let x = widened(&self.embed_tokens.forward(tokens)?) + self.embed_positions.forward(&places)?;
        let (mut x, all) = (self.dropout.forward(&x), AttentionOptions::new());
        for (layer, memory) in self.layers.iter().zip(&mut memory.layers) {
            if self.noise.keeps_layer(self.config.decoder.layer_drop)? {
                x = layer.forward_cached(&x, None, &mut memory.written, &memory.source, all.causal(), all);
            }
        }
        Ok(self.layer_norm.forward(&x))
    }
}
