//! Holding a config against the weights, and finding the table that several layers share.

use crate::Config;
use crate::encoder::config::{absent, model_type, stored_depth};
use dimwise::Result;
use dimwise::io::{LoadOptions, Weights};

/// Refuses what no model with an encoder and a decoder implements, and gives the `model_type`.
pub(crate) fn read_settings(config: &Config, known: &[&'static str]) -> Result<&'static str> {
    let found = model_type(config, known)?;
    // Either value of `is_causal` would apply to both halves.
    ["quantization", "per_layer_config", "is_causal"].into_iter().try_for_each(|key| absent(config, key))?;
    config.only("is_encoder_decoder", true)?;
    Ok(found)
}

/// Refuses a count of layers that the weights do not have, before so many are built. Their numbers follow `list`.
pub(crate) fn require_layers(config: &Config, key: &str, layers: usize, weights: &Weights, list: &str) -> Result<()> {
    match stored_depth(weights, list) {
        held if held == layers => Ok(()),
        held => Err(config.fault(key, format_args!("is {layers}, but the weights have {held} layers"))),
    }
}

/// Loads `names[0]` from whichever of `names` and `head` the file has, and tells whether `head` is a layer of its own.
///
/// A file may hold a shared table under any of its names, or under all. As in transformers, a head whose values differ is
/// not tied, whatever the config says. Any other copy that differs is left for the loader to report.
pub(crate) fn shared_table(
    weights: &Weights,
    mut options: LoadOptions,
    names: &[&str],
    head: &str,
    is_tied: bool,
) -> Result<(LoadOptions, bool)> {
    let holds = |name: &&str| weights.contains(name) || weights.is_quantized(name);
    let held = Vec::from_iter(names.iter().copied().chain(is_tied.then_some(head)).filter(holds));
    let mut has_head = !is_tied;
    let Some((&table, copies)) = held.split_first() else { return Ok((options, has_head)) };
    for &copy in copies {
        let is_comparable = weights.contains(table) && weights.contains(copy);
        if is_comparable && weights.get_dyn(table)?.equal(&weights.get_dyn(copy)?)?.item()? {
            options = options.skip(copy);
        } else {
            has_head |= copy == head;
        }
    }
    Ok((if table == names[0] { options } else { options.rename(table, names[0]) }, has_head))
}

/// The size under `key`. transformers lets one of its `aliases` override it.
pub(crate) fn size_or_alias(config: &Config, key: &str, aliases: &[&str], default: usize) -> Result<usize> {
    let size = config.size(key, default)?;
    config.keys().filter(|key| aliases.contains(key)).try_fold(size, |size, alias| config.size(alias, size))
}
