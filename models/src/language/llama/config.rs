//! The `config.json` of Llama and its like, and how their files differ from the module.

use super::experts::{Choice, Expert};
use super::family::Family::{self, *};
use super::rope::Rotary;
use super::rope_config::{RopeReader, length};
use crate::axes::{Head, HeadDim, Hidden, Inner, KvHead, Vocab};
use crate::encoder::config::require_layers;
use crate::language::config::{Settings, spelling, unless_null};
use crate::{Config, activation};
use dimwise::io::{LoadOptions, Weights};
use dimwise::{Dim, Result, nn::Activation};
use std::collections::BTreeSet;

#[derive(Debug)]
pub(in crate::language) struct LlamaConfig {
    pub(super) family: Family,
    pub(super) vocab: Vocab,
    pub(super) pad_token: Option<usize>,
    pub(super) hidden: Hidden,
    pub(super) inner: Inner,
    pub(super) heads: Head,
    pub(super) kv_heads: KvHead,
    pub(super) head_dim: HeadDim,
    pub(super) layers: Vec<LayerPlan>,
    pub(super) activation: Activation,
    pub(super) norm_eps: f64,
    pub(super) qkv_bias: bool,
    pub(super) output_bias: bool,
    pub(super) mlp_bias: bool,
    pub(super) score_scale: f64,
    pub(super) score_cap: Option<f64>,
    pub(super) attention_dropout: f64,
    pub(super) rope: Rotary,
    pub(super) local_rope: Option<Rotary>,
    pub(super) balancing_weight: Option<f64>,
}

/// What differs from one layer to the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct LayerPlan {
    pub window: Option<usize>,
    pub experts: Option<ExpertsPlan>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ExpertsPlan {
    pub experts: Expert,
    pub choices: Choice,
    pub inner: Inner,
    /// Whether the shares of a token's experts add up to 1.
    pub normalises: bool,
    /// In training, each input is multiplied by a random number within this of 1.
    pub jitter: f64,
}

impl LlamaConfig {
    pub fn read(config: &Config, family: Family) -> Result<(Settings, LlamaConfig)> {
        let defaults = family.defaults();
        let vocab = Vocab(config.size("vocab_size", defaults.vocab)?);
        let hidden = Hidden(config.size("hidden_size", defaults.hidden)?);
        let inner = Inner(config.size("intermediate_size", defaults.inner)?);
        let (heads, kv_heads, head_dim) = heads(config, family, hidden)?;
        let layers = config.size("num_hidden_layers", defaults.layers)?;
        let positions = length(config, "max_position_embeddings", defaults.positions)?;

        let ropes = RopeReader { config, head_dim, positions };
        let (rope, local_rope) = match family {
            Gemma3 => ropes.global_and_local().map(|(global, local)| (global, Some(local)))?,
            _ => (ropes.shared(defaults.rope_theta)?, None),
        };
        let longest_context = rope.longest_context.min(local_rope.as_ref().unwrap_or(&rope).longest_context);
        let (windows, mixtures) =
            (windows(config, family, layers, longest_context)?, mixtures(config, family, layers, inner)?);
        let is_balanced = mixtures.iter().any(Option::is_some) && config.get("output_router_logits", false)?;

        let cap = |key, default| unless_null(config, key, default, |config, key| config.positive(key, None));
        let (score_cap, logit_cap) = match family {
            Gemma2 => (cap("attn_logit_softcapping", Some(50.0))?, cap("final_logit_softcapping", Some(30.0))?),
            // transformers reads Gemma 3's cap on the scores, and then does not apply it.
            Gemma3 => {
                (config.only("attn_logit_softcapping", ()).map(|()| None)?, cap("final_logit_softcapping", None)?)
            }
            _ => (None, None),
        };
        let score_divisor = match family {
            Gemma2 | Gemma3 => config.positive("query_pre_attn_scalar", 256.0)?,
            _ => head_dim.size() as f64,
        };
        let output_bias =
            !matches!(family, Mistral | Ministral | Mixtral | Qwen2) && config.get("attention_bias", false)?;

        let settings = Settings {
            model_type: family.model_type(),
            vocab,
            hidden,
            layers,
            longest_context,
            is_tied: config.get("tie_word_embeddings", family.is_gemma())?,
            logit_cap,
            initial_deviation: config.probability("initializer_range", 0.02)?,
        };
        let own = LlamaConfig {
            family,
            vocab,
            pad_token: pad_token(config, family, vocab)?,
            hidden,
            inner,
            heads,
            kv_heads,
            head_dim,
            layers: windows.into_iter().zip(mixtures).map(|(window, experts)| LayerPlan { window, experts }).collect(),
            activation: activation(config, family)?,
            norm_eps: config.positive("rms_norm_eps", defaults.norm_eps)?,
            qkv_bias: output_bias || family == Qwen2,
            output_bias,
            mlp_bias: family == Llama && config.get("mlp_bias", false)?,
            score_scale: score_divisor.sqrt().recip(),
            score_cap,
            attention_dropout: config.probability("attention_dropout", 0.0)?,
            rope,
            local_rope,
            balancing_weight: is_balanced.then(|| config.get("router_aux_loss_coef", 0.001)).transpose()?,
        };
        Ok((settings, own))
    }

    pub fn load_options(&self, config: &Config, weights: &Weights) -> Result<LoadOptions> {
        require_layers(config, "num_hidden_layers", self.layers.len(), weights, "layers.")?;
        let options = LoadOptions::new().optional_prefix("model").ignore_unexpected("*rotary_emb.inv_freq");
        let mixtures: Vec<_> = self.layers.iter().filter_map(|layer| layer.experts).collect();
        let Some(plan) = mixtures.first() else { return Ok(options) };

        // Nothing else bounds the number of experts that would be built.
        let (experts, layers) = (plan.experts.size(), mixtures.len());
        let fits = |name: &&str| weights.shape(name).is_ok_and(|shape| shape == [experts, self.hidden.size()]);
        let routers = weights.names().filter(|name| name.ends_with(".gate.weight")).filter(fits).count();
        if routers != layers {
            let problem =
                format_args!("is {experts} in {layers} layers, but the weights have {routers} routers for so many");
            return Err(config.fault(experts_key(config, self.family), problem));
        }

        // transformers can also save all the experts of a layer in two tensors.
        let (options, [gate, up, down]) = match self.family {
            Mixtral => {
                (options.rename("*.mlp.*", "*.block_sparse_moe.*"), ["*.w1.weight", "*.w3.weight", "*.w2.weight"])
            }
            _ => (options, ["*.gate_proj.weight", "*.up_proj.weight", "*.down_proj.weight"]),
        };
        Ok(options
            .unstack("*.experts.gate_up_proj", "*.experts.#.fused_gate_up")
            .split("*.fused_gate_up", &[gate, up], 0)
            .unstack("*.experts.down_proj", &down.replace('*', "*.experts.#")))
    }
}

fn heads(config: &Config, family: Family, hidden: Hidden) -> Result<(Head, KvHead, HeadDim)> {
    let defaults = family.defaults();
    let size = |key, default| unless_null(config, key, default, |config, key| config.size(key, None));
    let heads = config.size("num_attention_heads", defaults.heads)?;
    let kv_heads = size("num_key_value_heads", defaults.kv_heads)?.unwrap_or(heads);
    if !heads.is_multiple_of(kv_heads) {
        return Err(
            config.fault("num_key_value_heads", format_args!("is {kv_heads}, which does not divide {heads} heads"))
        );
    }
    let head_dim = config.size("head_dim", defaults.head_dim.unwrap_or(hidden.size() / heads))?;
    if !head_dim.is_multiple_of(2) {
        return Err(config.fault("head_dim", format_args!("is {head_dim}, but rotary embedding needs an even number")));
    }
    Ok((Head(heads), KvHead(kv_heads), HeadDim(head_dim)))
}

/// Each layer's window.
fn windows(config: &Config, family: Family, layers: usize, longest_context: usize) -> Result<Vec<Option<usize>>> {
    let is_on = match family {
        Qwen2 | Qwen3 | Qwen3Moe => config.get("use_sliding_window", false)?,
        Llama | Gemma => config.optional("use_sliding_window")? != Some(false),
        _ => true,
    };
    let read = || unless_null(config, "sliding_window", family.defaults().window, |config, key| length(config, key, 0));
    let window = if is_on { read()? } else { None };
    if let Some(window) = window.filter(|&window| matches!(family, Llama | Gemma) && window < longest_context) {
        return Err(
            config.fault("sliding_window", format_args!("is {window}, but {} has no window", family.model_type()))
        );
    }

    let all_but_each = |period: usize| (1..=layers).map(|count| !count.is_multiple_of(period)).collect();
    let usual: Vec<bool> = match family {
        Llama | Gemma => vec![false; layers],
        Mistral | Ministral | Mixtral | Qwen3Moe => vec![window.is_some(); layers],
        Qwen2 | Qwen3 => {
            let first = config.get("max_window_layers", 28)?;
            (0..layers).map(|layer| window.is_some() && layer >= first).collect()
        }
        Gemma2 => all_but_each(2),
        Gemma3 => all_but_each(config.size("sliding_window_pattern", 6)?),
    };
    let slides = match layer_types(config, layers)? {
        Some(listed) if listed != usual && matches!(family, Llama | Gemma | Mixtral | Qwen3Moe) => {
            return Err(
                config.fault("layer_types", format_args!("cannot choose the windows of {}", family.model_type()))
            );
        }
        listed => listed.unwrap_or(usual),
    };
    if window.is_none() && slides.contains(&true) {
        return Err(config.fault("sliding_window", "is null or turned off, but some layers have sliding_attention"));
    }
    Ok(slides.into_iter().map(|slides| window.filter(|_| slides)).collect())
}

/// Whether each layer has a window, if the config lists that.
fn layer_types(config: &Config, layers: usize) -> Result<Option<Vec<bool>>> {
    let Some(listed) = config.optional::<Vec<String>>("layer_types")? else { return Ok(None) };
    if listed.len() != layers {
        return Err(config
            .fault("layer_types", format_args!("has {} entries, but num_hidden_layers is {layers}", listed.len())));
    }
    let slides = |kind: &String| match kind.as_str() {
        "full_attention" | "attention" => Ok(false),
        "sliding_attention" => Ok(true),
        other => Err(config.fault("layer_types", format_args!("has {other:?}, which is not implemented"))),
    };
    listed.iter().map(slides).collect::<Result<_>>().map(Some)
}

/// Each layer's experts.
fn mixtures(config: &Config, family: Family, layers: usize, inner: Inner) -> Result<Vec<Option<ExpertsPlan>>> {
    let key = experts_key(config, family);
    let (experts, choices) = match family {
        Mixtral => (config.size(key, 8)?, config.size("num_experts_per_tok", 2)?),
        Qwen3Moe if config.get(key, 128)? != 0 => (config.size(key, 128)?, config.size("num_experts_per_tok", 8)?),
        _ => return Ok(vec![None; layers]),
    };
    if choices > experts {
        return Err(config.fault("num_experts_per_tok", format_args!("is {choices}, but {key} is only {experts}")));
    }
    let plan = ExpertsPlan { experts: Expert(experts), choices: Choice(choices), inner, normalises: true, jitter: 0.0 };
    if family == Mixtral {
        return Ok(vec![Some(ExpertsPlan { jitter: config.probability("router_jitter_noise", 0.0)?, ..plan }); layers]);
    }
    let (inner, normalises) = (Inner(config.size("moe_intermediate_size", 768)?), config.get("norm_topk_prob", false)?);
    let period = config.size("decoder_sparse_step", 1)?;
    let dense: BTreeSet<usize> = config.optional("mlp_only_layers")?.unwrap_or_default();
    let is_sparse = |layer: usize| (layer + 1).is_multiple_of(period) && !dense.contains(&layer);
    Ok((0..layers).map(|layer| is_sparse(layer).then_some(ExpertsPlan { inner, normalises, ..plan })).collect())
}

fn experts_key(config: &Config, family: Family) -> &'static str {
    match family {
        Mixtral => spelling(config, "num_local_experts", "num_experts"),
        _ => spelling(config, "num_experts", "num_local_experts"),
    }
}

fn activation(config: &Config, family: Family) -> Result<Activation> {
    match family {
        Gemma2 | Gemma3 => activation::read(config, "hidden_activation", "gelu_pytorch_tanh"),
        Gemma => {
            // The first releases say "gelu", and mean its approximation.
            let is_legacy = config.raw("hidden_act").is_some_and(|name| name == "gelu");
            let meant =
                if is_legacy { Activation::GeluTanh } else { activation::read(config, "hidden_act", "gelu_new")? };
            match config.optional::<String>("hidden_activation")? {
                Some(name) if activation::named(&name) != Some(meant) => {
                    Err(config.fault("hidden_activation", format_args!("is {name:?}, which contradicts hidden_act")))
                }
                _ => Ok(meant),
            }
        }
        _ => activation::read(config, "hidden_act", "silu"),
    }
}

/// Some old configs count it from the end, as PyTorch allows.
fn pad_token(config: &Config, family: Family, vocab: Vocab) -> Result<Option<usize>> {
    let size = vocab.size() as i64;
    match config.get::<Option<i64>>("pad_token_id", family.is_gemma().then_some(0))? {
        Some(id) if !(-size..size).contains(&id) => {
            Err(config.fault("pad_token_id", format_args!("is {id}, but vocab_size is {size}")))
        }
        id => Ok(id.map(|id| id.rem_euclid(size) as usize)),
    }
}
