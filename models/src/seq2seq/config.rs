//! Settings that models with an encoder and a decoder read alike.

use crate::Config;
use crate::encoder::config::{absent, model_type};
use dimwise::Result;

/// Refuses what no model with an encoder and a decoder implements, and gives the `model_type`.
pub(crate) fn read_settings(config: &Config, known: &[&'static str]) -> Result<&'static str> {
    let found = model_type(config, known)?;
    // Either value of `is_causal` would apply to both halves.
    ["quantization", "per_layer_config", "is_causal"].into_iter().try_for_each(|key| absent(config, key))?;
    config.only("is_encoder_decoder", true)?;
    Ok(found)
}

/// The size under `key`. transformers lets one of its `aliases` override it.
pub(crate) fn size_or_alias(config: &Config, key: &str, aliases: &[&str], default: usize) -> Result<usize> {
    let size = config.size(key, default)?;
    config.keys().filter(|key| aliases.contains(key)).try_fold(size, |size, alias| config.size(alias, size))
}
