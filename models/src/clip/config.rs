//! CLIP's `config.json`.

use crate::axes::{Feature, Hidden, Inner, Seq, Vocab};
use crate::encoder::Stack;
use crate::encoder::config::{absent, depth, has, heads, model_type};
use crate::{Config, activation, vision::config::Tiling};
use dimwise::Result;
use dimwise::io::{LoadOptions, Weights};
use dimwise::nn::{BlockNames, BlockOptions};

const NAMES: BlockNames = BlockNames {
    attention: "self_attn",
    projections: ["q_proj", "k_proj", "v_proj", "out_proj"],
    attention_norm: "layer_norm1",
    up: "mlp.fc1",
    down: "mlp.fc2",
    feed_forward_norm: "layer_norm2",
    ..BlockNames::DEFAULT
};

/// The first configs gave this in place of the end token's id, which was the vocabulary's highest.
const MISTAKEN_END: i64 = 2;

pub(crate) struct VisionSettings {
    pub tiling: Tiling,
    pub stack: Stack,
    pub eps: f64,
    pub projected: Option<Feature>,
}

pub(crate) struct TextSettings {
    pub vocab: Vocab,
    pub positions: Seq,
    pub stack: Stack,
    pub eps: f64,
    pub projected: Feature,
    /// It is `None` where each row's highest id is its end.
    pub end: Option<i64>,
}

impl VisionSettings {
    pub fn read(config: &Config, weights: &Weights) -> Result<VisionSettings> {
        let is_alone = model_type(config, &["clip", "clip_vision_model"])? != "clip";
        let tower = if is_alone { config.clone() } else { tower(config, "vision_config")? };
        tower.only("is_causal", false)?;
        let (stack, eps) = stack(&tower, [768, 12, 3072], weights, if is_alone { "layers" } else { "vision_model." })?;
        let projected = has(weights, "visual_projection.").then_some(Feature(config.size("projection_dim", 512)?));
        Ok(VisionSettings { tiling: Tiling::read(&tower, 32)?, stack, eps, projected })
    }
}

impl TextSettings {
    pub fn read(config: &Config, weights: &Weights) -> Result<TextSettings> {
        model_type(config, &["clip"])?;
        absent(config, "is_causal")?;
        let tower = tower(config, "text_config")?;
        tower.only("is_causal", true)?;
        let (stack, eps) = stack(&tower, [512, 8, 2048], weights, "text_model.")?;
        Ok(TextSettings {
            vocab: Vocab(tower.size("vocab_size", 49408)?),
            positions: Seq(tower.size("max_position_embeddings", 77)?),
            stack,
            eps,
            projected: Feature(config.size("projection_dim", 512)?),
            end: Some(tower.get("eos_token_id", 49407)?).filter(|&end| end != MISTAKEN_END),
        })
    }
}

/// Where the older `NAME_dict` is given, it and the defaults replace all of `NAME`.
fn tower(config: &Config, name: &str) -> Result<Config> {
    let older = format!("{name}_dict");
    config.section(if config.raw(&older).is_some_and(|value| !value.is_null()) { &older } else { name })
}

fn stack(tower: &Config, defaults: [usize; 3], weights: &Weights, within: &str) -> Result<(Stack, f64)> {
    let [hidden, head_count, inner] = defaults;
    let (hidden, eps) = (Hidden(tower.size("hidden_size", hidden)?), tower.positive("layer_norm_eps", 1e-5)?);
    let options = BlockOptions::new().norm_first().names(NAMES).eps(eps);
    let options = options.attention_dropout(tower.probability("attention_dropout", 0.0)?);
    let stack = Stack {
        depth: depth(tower, "num_hidden_layers", 12, weights, within)?,
        hidden,
        heads: heads(tower, "num_attention_heads", head_count, hidden)?,
        inner: Inner(tower.size("intermediate_size", inner)?),
        options: options.activation(activation::read(tower, "hidden_act", "quick_gelu")?),
    };
    Ok((stack, eps))
}

pub(super) fn load_options() -> LoadOptions {
    LoadOptions::new().ignore_unexpected("*embeddings.position_ids")
}

/// Passes over all that belongs to texts.
pub(crate) fn vision_load_options() -> LoadOptions {
    load_options().optional_prefix("vision_model").ignore_unexpected("text_*").ignore_unexpected("logit_scale")
}
