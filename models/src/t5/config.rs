//! T5's `config.json`.

use crate::axes::{Head, HeadDim, Hidden, Inner, Vocab};
use crate::seq2seq::{read_settings, size_or_alias};
use crate::{Config, activation};
use dimwise::{Result, nn::Activation};

#[derive(Clone, Copy, Debug)]
pub(super) struct T5Config {
    pub vocab: Vocab,
    pub hidden: Hidden,
    pub inner: Inner,
    pub heads: Head,
    pub head_dim: HeadDim,
    pub encoder_layers: usize,
    pub decoder_layers: usize,
    pub buckets: usize,
    /// Positions that are further apart share the last bucket.
    pub max_distance: usize,
    pub activation: Activation,
    pub is_gated: bool,
    pub eps: f64,
    pub dropout: f64,
    /// Whether the config lets the embedding be the output layer too.
    pub is_tied: bool,
    /// Whether the decoder's output is divided by the square root of its width.
    pub scales_output: bool,
    pub start: u32,
}

impl T5Config {
    pub fn read(config: &Config) -> Result<T5Config> {
        let is_mt5 = read_settings(config, &["t5", "mt5"])? == "mt5";
        let (vocab, inner, layers, heads, feed_forward) =
            if is_mt5 { (250_112, 1024, 8, 6, "gated-gelu") } else { (32_128, 2048, 6, 8, "relu") };
        let (activation, is_gated) = feed_forward_of(config, feed_forward)?;
        let is_tied = config.optional("tie_word_embeddings")?.unwrap_or(true);

        let buckets = config.size("relative_attention_num_buckets", 32)?;
        let max_distance = config.size("relative_attention_max_distance", 128)?;
        if buckets < 4 || buckets / 2 >= max_distance {
            let problem = format!("is {buckets}, but it must be at least 4, and half of it less than {max_distance}");
            return Err(config.fault("relative_attention_num_buckets", problem));
        }
        Ok(T5Config {
            vocab: Vocab(config.size("vocab_size", vocab)?),
            hidden: Hidden(size_or_alias(config, "d_model", &["hidden_size"], 512)?),
            inner: Inner(config.size("d_ff", inner)?),
            heads: Head(size_or_alias(config, "num_heads", &["num_attention_heads"], heads)?),
            head_dim: HeadDim(size_or_alias(config, "d_kv", &["head_dim"], 64)?),
            encoder_layers: size_or_alias(config, "num_layers", &["num_hidden_layers"], layers)?,
            decoder_layers: config.size("num_decoder_layers", config.size("num_layers", layers)?)?,
            buckets,
            max_distance,
            activation,
            is_gated,
            eps: config.positive("layer_norm_epsilon", 1e-6)?,
            dropout: config.probability("dropout_rate", 0.1)?,
            is_tied,
            // transformers 5 calls every model tied when it saves one, and keeps what that used to imply under this key.
            scales_output: !is_mt5 && config.get("scale_decoder_outputs", is_tied)?,
            start: config.optional("decoder_start_token_id")?.or(config.optional("pad_token_id")?).unwrap_or(0),
        })
    }
}

/// The activation, and whether it gates a second layer. The keys that transformers derives override their source.
fn feed_forward_of(config: &Config, default: &str) -> Result<(Activation, bool)> {
    let key = "feed_forward_proj";
    let kind = config.get(key, default.to_owned())?;
    let (name, is_gated) = match kind.strip_prefix("gated-") {
        Some("gelu") => ("gelu_new", true),
        Some(name) => (name, true),
        None => (kind.as_str(), false),
    };
    if activation::named(name).is_none() {
        return Err(config.fault(key, format_args!("is {kind:?}, which is not implemented")));
    }
    Ok((activation::read(config, "dense_act_fn", name)?, config.get("is_gated_act", is_gated)?))
}
