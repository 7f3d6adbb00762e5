//! Whisper's `config.json`.

use super::noise::Spans;
use crate::axes::{Frame, Head, HeadDim, Hidden, Inner, Mel, Seq, Vocab};
use crate::seq2seq::{read_settings, size_or_alias};
use crate::{Config, activation};
use dimwise::nn::{BlockNames, BlockOptions};
use dimwise::{Dim, Result};

const NAMES: BlockNames = BlockNames {
    attention: "self_attn",
    cross_attention: "encoder_attn",
    projections: ["q_proj", "k_proj", "v_proj", "out_proj"],
    attention_norm: "self_attn_layer_norm",
    cross_norm: "encoder_attn_layer_norm",
    up: "fc1",
    down: "fc2",
    feed_forward_norm: "final_layer_norm",
};

#[derive(Clone, Copy, Debug)]
pub(super) struct WhisperConfig {
    pub vocab: Vocab,
    pub mels: Mel,
    pub hidden: Hidden,
    /// The encoder's positions. Each covers two steps of the spectrogram.
    pub frames: Frame,
    /// The decoder's positions.
    pub positions: Seq,
    pub encoder: Stack,
    pub decoder: Stack,
    pub block: BlockOptions,
    pub dropout: f64,
    pub hidden_steps: Option<Spans>,
    pub hidden_mels: Option<Spans>,
    pub is_tied: bool,
    pub start: u32,
    pub pad: Option<usize>,
}

/// The sizes of the encoder, or those of the decoder.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stack {
    pub layers: usize,
    pub heads: Head,
    pub head_dim: HeadDim,
    pub inner: Inner,
    pub layer_drop: f64,
}

impl WhisperConfig {
    /// `scale_embedding` is not read, since transformers never applies it.
    pub fn read(config: &Config) -> Result<WhisperConfig> {
        read_settings(config, &["whisper"])?;
        let hidden = Hidden(size_or_alias(config, "d_model", &["hidden_size"], 384)?);
        let (vocab, mels) = (Vocab(config.size("vocab_size", 51_865)?), Mel(config.size("num_mel_bins", 80)?));
        let frames = Frame(config.size("max_source_positions", 1500)?);
        let pad = config.get("pad_token_id", Some(50_256))?;
        if let Some(pad) = pad.filter(|&pad| pad >= vocab.size()) {
            return Err(config.fault("pad_token_id", format_args!("is {pad}, but there are only {} tokens", vocab.0)));
        }

        let activation = activation::read(config, "activation_function", "gelu")?;
        let dropout = config.probability("dropout", 0.0)?;
        let block = BlockOptions::new().norm_first().activation(activation).names(NAMES).dropout(dropout);
        let block = block.attention_dropout(config.probability("attention_dropout", 0.0)?);
        let heads = ["num_attention_heads", "num_key_value_heads"];
        Ok(WhisperConfig {
            vocab,
            mels,
            hidden,
            frames,
            positions: Seq(config.size("max_target_positions", 448)?),
            encoder: Stack::read(config, "encoder", hidden, &["num_hidden_layers"], &heads)?,
            decoder: Stack::read(config, "decoder", hidden, &[], &[])?,
            block: block.activation_dropout(config.probability("activation_dropout", 0.0)?),
            dropout,
            hidden_steps: spans(config, "time", (0.05, 2), 2 * frames.size())?,
            hidden_mels: spans(config, "feature", (0.0, 0), mels.size())?,
            is_tied: config.get("tie_word_embeddings", Some(true))?.unwrap_or(false),
            start: config.get("decoder_start_token_id", 50_257)?,
            pad,
        })
    }
}

impl Stack {
    fn read(config: &Config, side: &str, Hidden(hidden): Hidden, layers: &[&str], heads: &[&str]) -> Result<Stack> {
        let key = format!("{side}_attention_heads");
        let heads = size_or_alias(config, &key, heads, 6)?;
        if !hidden.is_multiple_of(heads) {
            return Err(config.fault(&key, format_args!("is {heads}, which does not divide d_model, {hidden}")));
        }
        Ok(Stack {
            layers: size_or_alias(config, &format!("{side}_layers"), layers, 4)?,
            heads: Head(heads),
            head_dim: HeadDim(hidden / heads),
            inner: Inner(config.size(&format!("{side}_ffn_dim"), 1536)?),
            layer_drop: config.probability(&format!("{side}_layerdrop"), 0.0)?,
        })
    }
}

/// What SpecAugment hides along an axis of `size`.
fn spans(config: &Config, axis: &str, (share, fewest): (f64, usize), size: usize) -> Result<Option<Spans>> {
    if !config.get("apply_spec_augment", false)? {
        return Ok(None);
    }
    let (share, key) = (config.probability(&format!("mask_{axis}_prob"), share)?, format!("mask_{axis}_length"));
    if share == 0.0 {
        return Ok(None);
    }
    let length = config.size(&key, 10)?;
    if length > size {
        return Err(config.fault(&key, format_args!("is {length}, but that axis is only {size} long")));
    }
    Ok(Some(Spans { share, length, fewest: config.get(&format!("mask_{axis}_min_masks"), fewest)? }))
}
