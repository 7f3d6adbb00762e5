//! Giving a model new adapters, by transformers' names.

use super::layout::{Layer, Layout, is_in_head, is_named_by, is_within, split_last};
use super::{ALL_LINEAR, Adaptable};
use crate::error::error;
use dimwise::{Result, Rng, nn::LoraOptions};
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn add(model: &mut dyn Adaptable, targets: &[&str], options: LoraOptions, rng: &mut Rng) -> Result<()> {
    let Layout { mut layers, tensors, new, .. } = Layout::of(model);
    let is_whole = |path: &str| is_in_head(path) || new.iter().any(|layer| is_within(path, layer));
    layers.retain(|layer| !is_whole(&layer.path));
    if let Some(stray) = targets.iter().find(|target| !layers.iter().any(|layer| names(target, layer))) {
        let ends = BTreeSet::from_iter(layers.iter().map(|layer| split_last(&layer.path).1));
        let ends = Vec::from_iter(ends).join("`, `");
        return Err(error!(
            Value,
            "add_adapter: the target `{stray}` names no linear layer. Their names end in `{ends}`"
        ));
    }
    layers.retain(|layer| targets.iter().any(|target| names(target, layer)));
    let chosen = BTreeSet::from_iter(layers.iter().map(|layer| layer.name.as_str()));
    let head = tensors.into_iter().filter(|(path, _)| is_whole(path));
    let head = head.map(|(_, it)| Ok((it.name, it.values.expanded()?))).collect::<Result<BTreeMap<_, _>>>()?;
    model.add_lora_with(&|name| chosen.contains(name).then_some(options), rng)?;

    // A quantized head could not be trained.
    for (name, weight) in model.layer_weights_mut() {
        head.get(&name).map(|values| weight.load_floats(values.clone())).transpose()?;
    }
    let parameters = model.parameters_mut().into_iter();
    parameters.filter(|(name, _)| head.contains_key(name)).for_each(|(_, param)| param.set_trainable(true));
    Ok(())
}

fn names(target: &str, layer: &Layer) -> bool {
    if target == ALL_LINEAR { !layer.is_output() } else { is_named_by(&layer.path, target) }
}
