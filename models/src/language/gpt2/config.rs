//! GPT-2's `config.json`, and how its files differ from the module.

use crate::axes::{Head, HeadDim, Hidden, Inner, Vocab};
use crate::encoder::config::{heads, require_layers};
use crate::language::config::{Settings, spelling};
use crate::language::step::Position;
use crate::{Config, activation};
use dimwise::io::{LoadOptions, Weights};
use dimwise::{Result, nn::Activation, prelude::*};

#[derive(Debug)]
pub(in crate::language) struct Gpt2Config {
    pub vocab: Vocab,
    pub positions: Position,
    pub hidden: Hidden,
    pub heads: Prod<Head, HeadDim>,
    pub inner: Inner,
    pub layers: usize,
    pub activation: Activation,
    pub norm_eps: f64,
    pub embedding_dropout: f64,
    pub attention_dropout: f64,
    pub branch_dropout: f64,
    pub(super) scales_by_width: bool,
    pub(super) scales_by_depth: bool,
}

impl Gpt2Config {
    pub fn read(config: &Config) -> Result<(Settings, Gpt2Config)> {
        let hidden = config.size(spelling(config, "n_embd", "hidden_size"), 768)?;
        // `reorder_and_upcast_attn` asks for scores in f32, which they always are.
        let own = Gpt2Config {
            vocab: Vocab(config.size("vocab_size", 50_257)?),
            positions: Position(config.size(spelling(config, "n_positions", "max_position_embeddings"), 1024)?),
            hidden: Hidden(hidden),
            heads: heads(config, spelling(config, "n_head", "num_attention_heads"), 12, Hidden(hidden))?,
            inner: Inner(config.size("n_inner", 4 * hidden)?),
            layers: config.size(layers_key(config), 12)?,
            activation: activation::read(config, "activation_function", "gelu_new")?,
            norm_eps: config.positive("layer_norm_epsilon", 1e-5)?,
            embedding_dropout: config.probability("embd_pdrop", 0.1)?,
            attention_dropout: config.probability("attn_pdrop", 0.1)?,
            branch_dropout: config.probability("resid_pdrop", 0.1)?,
            scales_by_width: config.get("scale_attn_weights", true)?,
            scales_by_depth: config.get("scale_attn_by_inverse_layer_idx", false)?,
        };
        let settings = Settings {
            model_type: "gpt2",
            vocab: own.vocab,
            hidden: own.hidden,
            layers: own.layers,
            longest_context: own.positions.size(),
            is_tied: config.get("tie_word_embeddings", true)?,
            logit_cap: None,
            initial_deviation: config.probability("initializer_range", 0.02)?,
        };
        Ok((settings, own))
    }

    pub fn score_scale(&self, layer: usize) -> f64 {
        let width = if self.scales_by_width { self.heads.1.size() } else { 1 };
        let depth = if self.scales_by_depth { layer + 1 } else { 1 };
        ((width as f64).sqrt() * depth as f64).recip()
    }

    pub fn load_options(&self, config: &Config, weights: &Weights) -> Result<LoadOptions> {
        require_layers(config, layers_key(config), self.layers, weights, "h.")?;
        let options = LoadOptions::new().optional_prefix("transformer");
        let options = options.ignore_unexpected("*.attn.bias").ignore_unexpected("*.attn.masked_bias");
        // transformers keeps these weights as (in, out). A file that was saved from this module has them as (out, in).
        // The fused one tells which, since it is never square.
        let mut fused = weights.names().filter(|name| name.ends_with(".c_attn.weight"));
        if fused.any(|name| matches!(weights.shape(name), Ok([inputs, outputs]) if inputs < outputs)) {
            return Ok(options.transpose("*.c_attn.weight").transpose("*.c_proj.weight").transpose("*.c_fc.weight"));
        }
        Ok(options)
    }
}

fn layers_key(config: &Config) -> &'static str {
    spelling(config, "n_layer", "num_hidden_layers")
}
