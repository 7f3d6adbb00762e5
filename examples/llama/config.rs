//! A checkpoint's `config.json`. What it leaves out has the default that it has in transformers.

use super::model::{Architecture, Head, HeadDim, Hidden, Inner, KvHead, Llama, RopeScaling, Vocab};
use crate::common::Repository;
use anyhow::{Context, Result, bail, ensure};
use dimwise::{
    io::{LoadOptions, Weights},
    prelude::*,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// No model comes near this size on any axis, and below it no product of sizes overflows.
const LARGEST_SIZE: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub struct Config {
    pub architecture: Architecture,
    /// The most tokens that the model can read.
    pub positions: usize,
    pub start_token: Option<u32>,
    pub end_tokens: Vec<u32>,
}

impl Config {
    pub fn read(repository: &Repository) -> Result<Config> {
        let mut config = Config::parse(&repository.json("config.json")?).context("config.json")?;
        // A chat model often lists the token that ends its turn only here.
        let generation: Value = repository.optional_json("generation_config.json")?.unwrap_or_default();
        config.end_tokens.extend(end_tokens(&generation).context("generation_config.json")?);
        Ok(config)
    }

    pub fn parse(json: &Value) -> Result<Config> {
        refuse_other_models(json)?;
        let (hidden, heads) = (size(json, "hidden_size", None)?, size(json, "num_attention_heads", None)?);
        let kv_heads = size(json, "num_key_value_heads", Some(heads))?;
        ensure!(
            heads.is_multiple_of(kv_heads),
            "num_attention_heads ({heads}) is not a multiple of num_key_value_heads ({kv_heads})"
        );
        let head_dim = size(json, "head_dim", Some(hidden / heads))?;
        ensure!(head_dim.is_multiple_of(2), "head_dim is {head_dim}, but rotary embedding needs an even number");

        let rope = if json["rope_scaling"].is_null() { "rope_parameters" } else { "rope_scaling" };
        let theta = positive(json, "rope_theta", Some(10_000.0))?;
        let architecture = Architecture {
            vocab: Vocab(size(json, "vocab_size", None)?),
            hidden: Hidden(hidden),
            inner: Inner(size(json, "intermediate_size", None)?),
            layers: size(json, "num_hidden_layers", None)?,
            heads: Head(heads),
            kv_heads: KvHead(kv_heads),
            head_dim: HeadDim(head_dim),
            attention_bias: setting(json, "attention_bias", Some(false))?,
            mlp_bias: setting(json, "mlp_bias", Some(false))?,
            tied: setting(json, "tie_word_embeddings", Some(false))?,
            norm_eps: positive(json, "rms_norm_eps", Some(1e-6))?,
            rope_theta: positive(&json[rope], "rope_theta", Some(theta)).context(rope)?,
            rope_scaling: rope_scaling(&json[rope]).context(rope)?,
        };
        Ok(Config {
            architecture,
            positions: setting(json, "max_position_embeddings", Some(2048))?,
            start_token: setting(json, "bos_token_id", Some(None))?,
            end_tokens: end_tokens(json)?,
        })
    }

    /// The model with these weights, frozen and in f32.
    pub fn load<Dev: Device>(&self, weights: &Weights, device: &Dev) -> Result<Llama<Dev>> {
        let (layers, tensors) = (self.architecture.layers, weights.names().len());
        ensure!(layers <= tensors, "num_hidden_layers is {layers}, but the weights have only {tensors} tensors");
        let options = LoadOptions::new().ignore_unexpected("lm_head.weight").ignore_unexpected("*.rotary_emb.inv_freq");
        // A trial without memory shows whether the sizes are those of the weights, before they are allocated.
        weights.load_into_with(&mut Llama::new(self.architecture, &mut Rng::new(0), &Meta), options.clone())?;

        let mut model = Llama::new(self.architecture, &mut Rng::new(0), device);
        model.freeze();
        weights.load_into_with(&mut model, options.free_first())?;
        Ok(model)
    }
}

/// With another value for one of these, a model might load, and then give wrong answers.
fn refuse_other_models(json: &Value) -> Result<()> {
    let implemented = [
        ("model_type", json!("llama")),
        ("architectures", json!(["LlamaForCausalLM"])),
        ("hidden_act", json!("silu")),
        ("rope_interleaved", json!(false)),
    ];
    for (key, known) in implemented {
        let value = &json[key];
        ensure!(value.is_null() || *value == known, "{key} is {value}, but only {known} is implemented");
    }
    for key in ["quantization_config", "quantization"] {
        ensure!(json[key].is_null(), "{key} is set, but quantized weights are not implemented");
    }
    let window = &json["sliding_window"];
    ensure!(
        window.is_null() || json["use_sliding_window"] == false,
        "sliding_window is {window}, but attention in a window is not implemented"
    );
    for place in [json, &json["rope_scaling"], &json["rope_parameters"]] {
        let share = setting(place, "partial_rotary_factor", Some(1.0))?;
        ensure!(share == 1.0, "partial_rotary_factor is {share}, but only 1 is implemented");
    }
    Ok(())
}

fn rope_scaling(rope: &Value) -> Result<Option<RopeScaling>> {
    ensure!(rope.is_null() || rope.is_object(), "it is {rope}, but it must be an object");
    let key = if rope["rope_type"].is_null() { "type" } else { "rope_type" };
    let number = |key| positive(rope, key, None);
    Ok(Some(match setting(rope, key, Some("default".to_owned()))?.as_str() {
        "default" => return Ok(None),
        "linear" => RopeScaling::Linear { factor: number("factor")? },
        "llama3" => {
            let (low, high) = (number("low_freq_factor")?, number("high_freq_factor")?);
            ensure!(low < high, "low_freq_factor ({low}) must be below high_freq_factor ({high})");
            let context = number("original_max_position_embeddings")?;
            RopeScaling::Llama3 { factor: number("factor")?, low, high, context }
        }
        other => bail!("{key} is \"{other}\", but only \"default\", \"linear\" and \"llama3\" are implemented"),
    }))
}

fn end_tokens(json: &Value) -> Result<Vec<u32>> {
    let key = "eos_token_id";
    if json[key].is_number() { Ok(vec![setting(json, key, None)?]) } else { setting(json, key, Some(Vec::new())) }
}

/// A null counts as left out.
fn setting<T: DeserializeOwned>(json: &Value, key: &str, default: Option<T>) -> Result<T> {
    match &json[key] {
        Value::Null => default.with_context(|| format!("{key} is missing")),
        value => T::deserialize(value).with_context(|| key.to_owned()),
    }
}

fn size(json: &Value, key: &str, default: Option<usize>) -> Result<usize> {
    let size = setting(json, key, default)?;
    ensure!((1..=LARGEST_SIZE).contains(&size), "{key} is {size}, but it must be from 1 to {LARGEST_SIZE}");
    Ok(size)
}

fn positive(json: &Value, key: &str, default: Option<f64>) -> Result<f64> {
    let number = setting(json, key, default)?;
    ensure!(number > 0.0, "{key} is {number}, but it must be above 0");
    Ok(number)
}
