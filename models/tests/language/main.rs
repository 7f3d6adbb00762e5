//! Language models, without Python or the network.

mod caches;
mod configs;
mod gguf;
#[cfg(feature = "text")]
mod gguf_text;
mod mixes;
mod reading;
mod weights;

use dimwise::{Result, prelude::*};
use dimwise_models::axes::{Batch, Padding, Seq, Tokens};
use dimwise_models::{Config, LanguageModel};
use serde_json::{Value, json};

/// A small Llama's config, with `changes`.
fn settings(changes: &Value) -> String {
    let mut config = json!({
        "model_type": "llama", "vocab_size": 50, "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2,
        "num_attention_heads": 4, "initializer_range": 0.3,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config.to_string()
}

/// A model in eval mode, whose weights depend only on its sizes.
fn model(changes: &Value) -> Result<LanguageModel> {
    let mut model = LanguageModel::new(&Config::parse("config.json", &settings(changes))?, &mut Rng::new(0), &Cpu)?;
    model.eval();
    Ok(model)
}

/// The changes that give each kind of layer.
fn families() -> impl Iterator<Item = Value> {
    let all = ["llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe", "gemma", "gemma2", "gemma3_text", "gpt2"];
    all.into_iter().map(|family| {
        json!({
            "model_type": family, "num_key_value_heads": 2, "head_dim": 4, "num_experts": 4, "num_experts_per_tok": 2,
            "moe_intermediate_size": 8, "max_position_embeddings": 32,
            "sliding_window": (!["llama", "gemma"].contains(&family)).then_some(3),
        })
    })
}

/// Rows of tokens, in which 0 is padding.
fn batch<const WIDTH: usize>(rows: &[[i64; WIDTH]]) -> (Tokens, Padding<Seq>) {
    let tokens = Idx::from_vec(rows.concat(), (Batch(rows.len()), Seq(WIDTH)), &Cpu).unwrap();
    let padding = Hide::padding(&tokens, 0);
    (tokens, padding)
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, expected: &str) {
    let message = outcome.err().unwrap_or_else(|| panic!("no error says: {expected}")).to_string();
    assert!(message.contains(expected), "{message}");
}
