//! A ViT's `config.json`.

use crate::axes::{Feature, Hidden, Inner};
use crate::encoder::Stack;
use crate::encoder::config::{depth, has, model_type};
use crate::vision::config::{Tiling, heads};
use crate::{Config, activation};
use dimwise::Result;
use dimwise::io::{LoadOptions, Weights};
use dimwise::nn::{Activation, BlockNames, BlockOptions};

const NAMES: BlockNames = BlockNames {
    attention: "attention",
    projections: ["q_proj", "k_proj", "v_proj", "o_proj"],
    attention_norm: "layernorm_before",
    up: "mlp.fc1",
    down: "mlp.fc2",
    feed_forward_norm: "layernorm_after",
    ..BlockNames::DEFAULT
};

pub(crate) struct Settings {
    pub tiling: Tiling,
    pub stack: Stack,
    pub eps: f64,
    pub dropout: f64,
    pub has_qkv_bias: bool,
    pub pooler: Option<(Feature, Activation)>,
}

impl Settings {
    pub fn read(config: &Config, weights: &Weights) -> Result<Settings> {
        model_type(config, &["vit"])?;
        let hidden = Hidden(config.size("hidden_size", 768)?);
        let (eps, dropout) =
            (config.positive("layer_norm_eps", 1e-12)?, config.probability("hidden_dropout_prob", 0.0)?);
        let options = BlockOptions::new().norm_first().names(NAMES).eps(eps).dropout(dropout);
        let options = options.attention_dropout(config.probability("attention_probs_dropout_prob", 0.0)?);
        let stack = Stack {
            depth: depth(config, "num_hidden_layers", 12, weights, "layer")?,
            hidden,
            heads: heads(config, hidden)?,
            inner: Inner(config.size("intermediate_size", 3072)?),
            options: options.activation(activation::read(config, "hidden_act", "gelu")?),
        };
        let pooled = Feature(config.size("pooler_output_size", hidden.0)?);
        let pooler = has(weights, "pooler.").then_some((pooled, activation::read(config, "pooler_act", "tanh")?));
        let has_qkv_bias = config.get("qkv_bias", true)?;
        Ok(Settings { tiling: Tiling::read(config, 16)?, stack, eps, dropout, has_qkv_bias, pooler })
    }
}

pub(crate) fn load_options() -> LoadOptions {
    with_attention_renamed(LoadOptions::new().optional_prefix("vit").ignore_unexpected("decoder.*"))
        .rename("*encoder.layer.*", "*layers.*")
        .rename("*.intermediate.dense.*", "*.mlp.fc1.*")
        .rename("*.output.dense.*", "*.mlp.fc2.*")
}

/// What the files of ViT and DINOv2 share. Both keep the names that transformers' modules once had.
pub(crate) fn with_attention_renamed(options: LoadOptions) -> LoadOptions {
    options
        .ignore_unexpected("*embeddings.mask_token")
        .rename("*.attention.attention.query.*", "*.attention.q_proj.*")
        .rename("*.attention.attention.key.*", "*.attention.k_proj.*")
        .rename("*.attention.attention.value.*", "*.attention.v_proj.*")
        .rename("*.attention.output.dense.*", "*.attention.o_proj.*")
}
