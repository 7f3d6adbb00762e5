//! From a file's metadata to a model's settings.

use super::{rope, sliding_layers};
use crate::axes::{Head, HeadDim, Inner, KvHead};
use crate::language::config::Settings;
use crate::language::gguf::shared_size;
use crate::language::llama::config::{ExpertsPlan, LayerPlan, LlamaConfig};
use crate::language::llama::experts::{Choice, Expert};
use crate::language::llama::family::Family::{self, *};
use crate::{Config, gguf::Gguf};
use dimwise::{Dim, Result};
use serde_json::Value;

const WINDOW: &str = "attention.sliding_window";
const PATTERN: &str = "attention.sliding_window_pattern";
const SOFTMAX: u32 = 1;
const MOST_EXPERTS: usize = 1 << 16;

impl LlamaConfig {
    /// Those that are read here, beside the keys of all architectures.
    pub const GGUF_KEYS: &[&str] = &[
        "attention.key_length",
        "attention.value_length",
        WINDOW,
        PATTERN,
        "attn_logit_softcapping",
        "final_logit_softcapping",
        "expert_count",
        "expert_feed_forward_length",
        "expert_gating_func",
        "expert_shared_feed_forward_length",
        "expert_used_count",
        "expert_weights_norm",
        "rope.dimension_count",
        "rope.freq_base",
        "rope.freq_base_swa",
        "rope.scale_linear",
        "rope.scaling.attn_factor",
        "rope.scaling.factor",
        "rope.scaling.original_context_length",
        "rope.scaling.type",
        "rope.scaling.yarn_attn_factor",
        "rope.scaling.yarn_beta_fast",
        "rope.scaling.yarn_beta_slow",
        "rope.scaling.yarn_ext_factor",
        "rope.scaling.yarn_truncate",
    ];

    /// Completes `settings` too.
    pub fn from_gguf(file: &Gguf, config: &Config, family: Family, settings: &mut Settings) -> Result<LlamaConfig> {
        let family = if family == Llama && config.get("expert_count", 0_u64)? > 0 { Mixtral } else { family };
        let &mut Settings { vocab, hidden, layers, .. } = settings;
        let inner = Inner(shared_size(config, "feed_forward_length", None)?);
        let (heads, kv_heads, head_dim) = heads(config, hidden.size())?;
        let (rope, local_rope) = rope::read(file, config, family, head_dim)?;
        let windows = windows(config, family, layers, rope.longest_context)?;
        let experts = experts(file, config, family, settings, inner)?;
        let (score_cap, logit_cap) = caps(config, family)?;
        let has_bias = |layer: &str| file.weights.contains(&format!("blk.0.{layer}.bias"));

        (settings.model_type, settings.logit_cap) = (family.model_type(), logit_cap);
        settings.longest_context = rope.longest_context;
        Ok(LlamaConfig {
            family,
            vocab,
            pad_token: None,
            hidden,
            inner,
            heads,
            kv_heads,
            head_dim,
            layers: windows.into_iter().map(|window| LayerPlan { window, experts }).collect(),
            activation: family.gguf_activation(),
            norm_eps: config.positive("attention.layer_norm_rms_epsilon", None)?,
            qkv_bias: has_bias("attn_q") || has_bias("attn_qkv"),
            output_bias: has_bias("attn_output"),
            mlp_bias: has_bias("ffn_up"),
            score_scale: (family.gguf_score_divisor(layers, hidden, heads, head_dim) as f64).sqrt().recip(),
            score_cap,
            attention_dropout: 0.0,
            rope,
            local_rope,
            balancing_weight: None,
        })
    }
}

fn heads(config: &Config, hidden: usize) -> Result<(Head, KvHead, HeadDim)> {
    let heads = shared_size(config, "attention.head_count", None)?;
    let kv_heads = shared_size(config, "attention.head_count_kv", heads)?;
    if !heads.is_multiple_of(kv_heads) {
        let problem = format_args!("is {kv_heads}, which does not divide {heads} heads");
        return Err(config.fault("attention.head_count_kv", problem));
    }
    let head_dim = config.size("attention.key_length", hidden / heads)?;
    if !head_dim.is_multiple_of(2) {
        let problem = format_args!("is {head_dim}, but rotary embedding needs an even number");
        return Err(config.fault("attention.key_length", problem));
    }
    config.only("attention.value_length", head_dim)?;
    config.only("rope.dimension_count", head_dim)?;
    Ok((Head(heads), KvHead(kv_heads), HeadDim(head_dim)))
}

/// Each layer's window.
fn windows(config: &Config, family: Family, layers: usize, longest_context: usize) -> Result<Vec<Option<usize>>> {
    let window = config.get(WINDOW, if family == Gemma2 { 4096 } else { 0_usize })?;
    if window == 0 || (!family.is_later_gemma() && window >= longest_context) {
        return Ok(vec![None; layers]);
    }
    if !family.is_later_gemma() {
        return Err(config.fault(WINDOW, format_args!("is {window}, but this architecture has no window")));
    }
    let slides = match config.raw(PATTERN) {
        Some(Value::Array(listed)) if listed.len() != layers => {
            return Err(config.fault(PATTERN, format_args!("has {} entries for {layers} layers", listed.len())));
        }
        Some(Value::Array(listed)) => listed.iter().map(|slides| *slides != false && *slides != 0).collect(),
        _ => sliding_layers(layers, config.get(PATTERN, family.gguf_window_period())?),
    };
    Ok(slides.into_iter().map(|slides| slides.then_some(window)).collect())
}

/// The caps on the scores and on the logits.
fn caps(config: &Config, family: Family) -> Result<(Option<f64>, Option<f64>)> {
    let cap = |key: &str, default: f64, is_implemented: bool| {
        if !is_implemented {
            config.only(key, 0)?;
        }
        if config.get(key, default)? == 0.0 { Ok(None) } else { config.positive(key, default).map(Some) }
    };
    let (for_scores, for_logits) = if family == Gemma2 { (50.0, 30.0) } else { (0.0, 0.0) };
    Ok((
        cap("attn_logit_softcapping", for_scores, family == Gemma2)?,
        cap("final_logit_softcapping", for_logits, family.is_later_gemma())?,
    ))
}

/// The experts that every layer has.
fn experts(
    file: &Gguf,
    config: &Config,
    family: Family,
    model: &Settings,
    inner: Inner,
) -> Result<Option<ExpertsPlan>> {
    if !matches!(family, Mixtral | Qwen3Moe) {
        return config.only("expert_count", 0).map(|()| None);
    }
    config.only("expert_gating_func", SOFTMAX)?;
    config.only("expert_weights_norm", true)?;
    config.only("expert_shared_feed_forward_length", 0)?;
    let (experts, choices) = (config.size("expert_count", None)?, shared_size(config, "expert_used_count", None)?);
    if choices > experts {
        return Err(config.fault("expert_used_count", format_args!("is {choices}, but there are {experts} experts")));
    }
    // An expert takes far more memory to build than a file needs to claim it.
    if experts.saturating_mul(model.layers) > MOST_EXPERTS {
        let problem =
            format!("is {experts} in each of {} layers, and the limit is {MOST_EXPERTS} in all", model.layers);
        return Err(config.fault("expert_count", problem));
    }
    for layer in 0..model.layers {
        let router = format!("blk.{layer}.ffn_gate_inp.weight");
        let shape = file.matrix_shape(&router)?;
        if shape != [experts, model.hidden.size()] {
            return Err(
                config.fault("expert_count", format_args!("is {experts}, but {router} has the shape {shape:?}"))
            );
        }
    }
    let usual = if family == Mixtral { inner.size() } else { inner.size() / choices };
    let inner = Inner(shared_size(config, "expert_feed_forward_length", usual)?);
    Ok(Some(ExpertsPlan { experts: Expert(experts), choices: Choice(choices), inner, normalises: true, jitter: 0.0 }))
}
