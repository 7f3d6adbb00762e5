//! Settings that several encoders read alike.

use crate::Config;
use crate::axes::{Head, HeadDim, Hidden};
use dimwise::{Prod, Result, io::Weights};
use serde_json::json;
use std::collections::BTreeSet;

/// The `model_type`, which must be one of `known`. Refuses what no encoder here implements.
pub(crate) fn model_type(config: &Config, known: &[&'static str]) -> Result<&'static str> {
    let name: String = config.required("model_type")?;
    let Some(found) = known.iter().find(|known| **known == name) else {
        return Err(config.fault("model_type", format_args!("is {name:?}, but this reads only {}", known.join(", "))));
    };
    absent(config, "quantization_config")?;
    absent(config, "per_layer_config")?;
    config.only("pruned_heads", json!({}))?;
    config.only("is_causal", false)?;
    Ok(found)
}

/// Refuses `key` unless it is left out or null.
pub(crate) fn absent(config: &Config, key: &str) -> Result<()> {
    match config.raw(key) {
        Some(value) if !value.is_null() => Err(config.fault(key, "is set, and that is not implemented")),
        _ => Ok(()),
    }
}

/// Shares `hidden` among the number of heads that `key` gives.
pub(crate) fn heads(config: &Config, key: &str, default: usize, hidden: Hidden) -> Result<Prod<Head, HeadDim>> {
    let (heads, hidden) = (config.size(key, default)?, hidden.0);
    if hidden.is_multiple_of(heads) {
        return Ok(Prod(Head(heads), HeadDim(hidden / heads)));
    }
    Err(config.fault(key, format_args!("is {heads}, which does not divide the hidden size of {hidden}")))
}

/// The number of layers that `key` gives, once the weights whose names hold `within` are seen to have as many.
pub(crate) fn depth(config: &Config, key: &str, default: usize, weights: &Weights, within: &str) -> Result<usize> {
    let depth = config.size(key, default)?;
    require_layers(config, key, depth, weights, within).map(|()| depth)
}

/// Refuses a count of layers that the weights do not have, before so many are built. Their numbers follow `list`.
pub(crate) fn require_layers(config: &Config, key: &str, layers: usize, weights: &Weights, list: &str) -> Result<()> {
    match stored_depth(weights, list) {
        held if held == layers => Ok(()),
        held => Err(config.fault(key, format_args!("is {layers}, but the weights have {held} layers"))),
    }
}

/// How many numbers follow `within`, each as the first one after it in a name.
pub(crate) fn stored_depth(weights: &Weights, within: &str) -> usize {
    let number = |name: &str| name.split_once(within)?.1.split('.').find_map(|part| part.parse::<usize>().ok());
    weights.names().filter_map(number).collect::<BTreeSet<_>>().len()
}

/// Whether the name of any tensor holds `part`.
pub(crate) fn has(weights: &Weights, part: &str) -> bool {
    weights.names().any(|name| name.contains(part))
}

/// Refuses a checkpoint that would leave a classifier's head empty.
pub(crate) fn require_head(weights: &Weights, name: &str) -> Result<()> {
    let path = weights.path().display();
    crate::error::ensure!(has(weights, name), Value, "{path} has no {name}*. To train one, use `with_new_head`");
    Ok(())
}
