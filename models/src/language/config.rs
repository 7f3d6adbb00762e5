//! What the configs of all the families have in common.

use super::{gpt2::Gpt2Config, llama::Family, llama::LlamaConfig};
use crate::Config;
use crate::axes::{Hidden, Vocab};
use dimwise::Result;
use serde_json::Value;

/// What a model is, apart from its layers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub model_type: &'static str,
    pub vocab: Vocab,
    pub hidden: Hidden,
    pub layers: usize,
    pub longest_context: usize,
    /// Whether the embedding is also the output layer.
    pub is_tied: bool,
    pub logit_cap: Option<f64>,
    pub initial_deviation: f64,
}

#[derive(Debug)]
pub(super) enum Architecture {
    Llama(Box<LlamaConfig>),
    Gpt2(Gpt2Config),
}

pub(super) fn read(config: &Config) -> Result<(Settings, Architecture)> {
    let model_type: String = config.required("model_type")?;
    let family = Family::ALL.into_iter().find(|family| family.model_type() == model_type);
    if family.is_none() && model_type != "gpt2" {
        let known = Family::ALL.map(Family::model_type).join(", ");
        return Err(config
            .fault("model_type", format_args!("is {model_type:?}, but only {known} and gpt2 predict tokens here")));
    }
    refuse_other_models(config)?;
    match family {
        Some(family) => {
            LlamaConfig::read(config, family).map(|(settings, own)| (settings, Architecture::Llama(own.into())))
        }
        None => Gpt2Config::read(config).map(|(settings, own)| (settings, Architecture::Gpt2(own))),
    }
}

/// With one of these, a model might load, and then give wrong answers.
fn refuse_other_models(config: &Config) -> Result<()> {
    config.only("is_causal", true)?;
    config.only("use_bidirectional_attention", false)?;
    config.only("add_cross_attention", false)?;
    for key in ["quantization_config", "quantization", "per_layer_config", "attention_chunk_size", "kv_sharing_modes"] {
        if config.raw(key).is_some_and(says_something) {
            return Err(config.fault(key, "is set, which is not implemented"));
        }
    }
    let classes: Vec<String> = config.optional("architectures")?.unwrap_or_default();
    match classes.iter().find(|class| class.contains("For") && !class.ends_with("ForCausalLM")) {
        Some(class) => Err(config.fault("architectures", format_args!("has {class}, which does not predict tokens"))),
        None => Ok(()),
    }
}

/// As in Python, an empty object counts as null.
pub(super) fn says_something(value: &Value) -> bool {
    !value.is_null() && !value.as_object().is_some_and(|object| object.is_empty())
}

/// A setting that has `default` if it is left out, and that null turns off. `read` checks any other value.
pub(super) fn unless_null<T>(
    config: &Config,
    key: &str,
    default: Option<T>,
    read: impl FnOnce(&Config, &str) -> Result<T>,
) -> Result<Option<T>> {
    match config.raw(key) {
        None => Ok(default),
        Some(Value::Null) => Ok(None),
        Some(_) => read(config, key).map(Some),
    }
}

/// The key of the two that counts: transformers takes `alias` over the class's own name for a setting.
pub(super) fn spelling<'a>(config: &Config, own: &'a str, alias: &'a str) -> &'a str {
    if config.raw(alias).is_some() { alias } else { own }
}
