//! Writing a model's adapters for PEFT.

use super::config::Biases;
use super::layout::{HEADS, Layer, Layout, Values, classifies, is_within, joined, split_last};
use super::{Adaptable, CONFIG_FILE, MATRICES, PREFIX, WEIGHTS_FILE};
use crate::error::{Context, ensure};
use dimwise::{Result, io::Writer, nn::LoraOptions};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::{fs, path::Path};

pub(super) fn save(model: &dyn Adaptable, folder: &Path, base: &str) -> Result<()> {
    let layout = Layout::of(model);
    let adapter = Adapter::of(&layout)?;
    let (writer, config) = (adapter.tensors(model)?, adapter.config(base));
    let cannot_write = format!("cannot write the adapter into {}", folder.display());
    fs::create_dir_all(folder).context(&cannot_write)?;
    // The config is swapped in last, so a full disk leaves the adapter that was there.
    let draft = folder.join(format!(".{CONFIG_FILE}.partial"));
    let outcome = fs::write(&draft, format!("{config:#}\n")).context(&cannot_write).and_then(|()| {
        writer.save_safetensors(folder.join(WEIGHTS_FILE))?;
        fs::rename(&draft, folder.join(CONFIG_FILE)).context(&cannot_write)
    });
    outcome.inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// What a model trains, in PEFT's terms.
struct Adapter<'a> {
    layout: &'a Layout,
    /// By path. There is at least one.
    layers: BTreeMap<&'a str, (&'a Layer, LoraOptions)>,
    modules_to_save: Vec<&'a str>,
    biases: Biases,
}

impl<'a> Adapter<'a> {
    fn of(layout: &'a Layout) -> Result<Self> {
        let layers = layout.layers.iter().filter_map(|layer| Some((layer.path.as_str(), (layer, layer.adapter?))));
        let mut adapter = Adapter { layout, layers: layers.collect(), modules_to_save: vec![], biases: Biases::None };
        ensure!(!adapter.layers.is_empty(), Value, "save_adapter: the model has no adapter. Save it before merging");

        let trained =
            layout.tensors.iter().filter(|(_, tensor)| matches!(&tensor.values, Values::Plain(it) if it.is_tracked()));
        let (biases, weights): (Vec<_>, Vec<_>) =
            trained.map(|(path, _)| split_last(path)).partition(|it| it.1 == "bias");
        // A head is saved even if it has been frozen since its training.
        let heads = HEADS.into_iter().filter(|head| layout.tensors.keys().any(|path| is_within(path, head)));
        let heads = Vec::from_iter(heads.filter(|head| classifies(layout.task) || adapter.adapted_in(head).is_none()));
        let new = layout.new.iter().map(String::as_str);
        for module in heads.into_iter().chain(new).chain(weights.into_iter().map(|(module, _)| module)) {
            adapter.save_whole(module)?;
        }
        let loose = Vec::from_iter(biases.into_iter().map(|(module, _)| module).filter(|it| !adapter.is_whole(it)));
        if !loose.is_empty() {
            let are_adapted = loose.iter().all(|module| adapter.layers.contains_key(module));
            adapter.biases = if are_adapted { Biases::LoraOnly } else { Biases::All };
        }
        Ok(adapter)
    }

    fn save_whole(&mut self, module: &'a str) -> Result<()> {
        let refusal =
            format!("save_adapter: PEFT would have to save `{module}` whole, as it is a head or is not frozen");
        let layer = if module.is_empty() { self.layers.keys().next().copied() } else { self.adapted_in(module) };
        ensure!(layer.is_none(), Value, "{refusal}, but `{}` has an adapter", layer.unwrap_or_default());
        let may_be_tied = self.layout.tensors.iter().any(|(path, it)| it.may_be_tied && is_within(path, module));
        ensure!(!may_be_tied, Value, "{refusal}, which is not implemented for an embedding that may be tied");
        if !self.is_whole(module) {
            self.modules_to_save.retain(|inner| !is_within(inner, module));
            self.modules_to_save.push(module);
        }
        Ok(())
    }

    fn adapted_in(&self, module: &str) -> Option<&'a str> {
        self.layers.keys().copied().find(|path| is_within(path, module))
    }

    fn is_whole(&self, path: &str) -> bool {
        self.modules_to_save.iter().any(|module| is_within(path, module))
    }

    fn tensors(&self, model: &dyn Adaptable) -> Result<Writer> {
        let (parameters, mut writer) =
            (BTreeMap::from_iter(model.parameters()), Writer::new().metadata("format", "pt"));
        for (path, (layer, _)) in &self.layers {
            for matrix in MATRICES {
                let values = parameters[&joined(&layer.name, matrix)].value();
                writer = writer.tensor(format!("{PREFIX}{}", joined(path, matrix)), values);
            }
        }
        let is_adapted = |module: &str| self.layers.contains_key(module);
        for (path, tensor) in &self.layout.tensors {
            if self.is_whole(path) || self.biases.include(path, is_adapted) {
                let (module, name) = split_last(path);
                let path = if is_adapted(module) { format!("{module}.base_layer.{name}") } else { path.clone() };
                let values = tensor.values.expanded()?;
                let values = if tensor.is_transposed { values.t()? } else { values };
                writer = writer.tensor(format!("{PREFIX}{path}"), &values);
            }
        }
        Ok(writer)
    }

    fn config(&self, base: &str) -> Value {
        let all = || self.layers.values().map(|(_, options)| options);
        let (first, is_rank_stabilized) =
            (all().next().expect("there is a layer"), all().all(|it| it.is_rank_stabilized));
        // PEFT has one rule of scaling for all layers. Where they differ, alpha makes up for it.
        let alpha = |it: &LoraOptions| {
            number(if it.is_rank_stabilized == is_rank_stabilized { it.alpha } else { it.scale() * it.rank as f64 })
        };
        let exceptions = |value: &dyn Fn(&LoraOptions) -> Value| {
            let others = self.layers.iter().filter(|(_, (_, options))| value(options) != value(first));
            Map::from_iter(others.map(|(path, (_, it))| (format!("^{}", fancy_regex::escape(path)), value(it))))
        };
        json!({
            "peft_type": "LORA",
            "task_type": self.layout.task,
            "base_model_name_or_path": base,
            "inference_mode": true,
            "target_modules": self.targets(),
            "r": first.rank,
            "rank_pattern": exceptions(&|options| options.rank.into()),
            "lora_alpha": alpha(first),
            "alpha_pattern": exceptions(&alpha),
            "use_rslora": is_rank_stabilized,
            "lora_dropout": all().map(|options| options.dropout).fold(0.0, f64::max),
            "fan_in_fan_out": self.layers.values().any(|(layer, _)| layer.is_transposed),
            "bias": self.biases,
            "modules_to_save": (!self.modules_to_save.is_empty()).then_some(&self.modules_to_save),
        })
    }

    /// A layer goes by its last name if that names no layer without an adapter, and otherwise by its whole path.
    fn targets(&self) -> BTreeSet<&'a str> {
        let bare = self.layout.layers.iter().filter(|layer| layer.adapter.is_none() && !self.is_whole(&layer.path));
        let taken = BTreeSet::from_iter(bare.map(|layer| split_last(&layer.path).1));
        // A number may name a block too.
        let is_clear = |name: &&str| !taken.contains(name) && name.parse::<usize>().is_err();
        self.layers.keys().map(|&path| Some(split_last(path).1).filter(is_clear).unwrap_or(path)).collect()
    }
}

/// PEFT declares alpha a whole number, and some readers hold it to that.
fn number(value: f64) -> Value {
    if value == f64::from(value as i32) { (value as i32).into() } else { value.into() }
}
