//! What each weight does in a transformer, as its name in transformers tells.

use dimwise::nn::Module;
use std::collections::BTreeSet;

/// Linear layers that score the vocabulary.
const HEADS: [&str; 2] = ["lm_head", "proj_out"];
/// Tables that do so in a model with no such layer.
const TIED_TABLES: [&str; 3] = ["embed_tokens", "wte", "shared"];
/// Parts of the names of tables that are small, and whose error every token would meet.
const EXACT_TABLES: [&str; 4] = ["position", "wpe", "token_type", "attention_bias"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Query,
    Key,
    Value,
    /// All three in one.
    Attention,
    /// It merges the heads.
    Merge,
    Gate,
    Up,
    Down,
    /// It scores the vocabulary.
    Output,
    /// A table that is only looked up.
    Lookup,
    Other,
}

/// A weight that may be quantized.
pub(super) struct Matrix {
    pub name: String,
    /// Of its weights. A config may claim sizes whose sum no `usize` holds.
    pub count: u128,
    pub columns: usize,
    pub role: Role,
}

impl Matrix {
    pub fn all_in(model: &dyn Module) -> Vec<Matrix> {
        let linear = BTreeSet::from_iter(model.linear_layers().into_iter().map(|(name, _)| name));
        let has_head = linear.iter().any(|layer| HEADS.contains(&last_part(layer)));
        let matrix = |name: String, shape: &[usize]| {
            let layer = name.strip_suffix("weight").unwrap_or(&name).trim_end_matches('.');
            let role = match linear.contains(layer) {
                true if layer.split('.').any(|part| part == "classifier") => return None,
                true => role_of_linear(layer),
                false if EXACT_TABLES.iter().any(|part| layer.contains(part)) => return None,
                false if !has_head && TIED_TABLES.contains(&last_part(layer)) => Role::Output,
                false => Role::Lookup,
            };
            let &[rows @ (1..), columns @ (1..)] = shape else { return None };
            Some(Matrix { name, count: rows as u128 * columns as u128, columns, role })
        };
        model.layer_weights().into_iter().filter_map(|(name, weight)| matrix(name, weight.form().shape())).collect()
    }

    /// The name of its stack of layers, and its place there.
    pub fn layer(&self) -> Option<(&str, usize)> {
        let mut start = 0;
        for part in self.name.split('.') {
            if let Ok(place) = part.parse() {
                return Some((&self.name[..start], place));
            }
            start += part.len() + 1;
        }
        None
    }

    /// Its name, less the number of any expert. A GGUF file stacks a layer's experts, so they must share a type.
    pub fn stacked_name(&self) -> String {
        match self.name.split_once(".experts.") {
            Some((layer, own)) => format!("{layer}.experts{}", own.trim_start_matches(|it: char| it.is_ascii_digit())),
            None => self.name.clone(),
        }
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn role_of_linear(layer: &str) -> Role {
    let attends = layer.contains("attn") || layer.contains("attention");
    match last_part(layer) {
        "q_proj" | "query" | "q" | "q_lin" => Role::Query,
        "k_proj" | "key" | "k" | "k_lin" => Role::Key,
        "v_proj" | "value" | "v" | "v_lin" => Role::Value,
        "c_attn" => Role::Attention,
        "o_proj" | "out_proj" | "o" | "out_lin" => Role::Merge,
        "c_proj" | "dense" if attends => Role::Merge,
        "gate_proj" | "w1" | "wi_0" => Role::Gate,
        "up_proj" | "w3" | "wi_1" | "wi" | "c_fc" | "fc1" | "lin1" => Role::Up,
        "dense" if layer.ends_with("intermediate.dense") => Role::Up,
        "down_proj" | "w2" | "wo" | "c_proj" | "fc2" | "lin2" => Role::Down,
        "dense" if layer.ends_with("output.dense") => Role::Down,
        name if HEADS.contains(&name) => Role::Output,
        _ => Role::Other,
    }
}
