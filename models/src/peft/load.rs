//! Loading an adapter in three steps: its keys are matched, all its values are read, and only then does the model change.

use super::config::AdapterConfig;
use super::layout::{Layout, is_within, joined};
use super::{Adaptable, CONFIG_FILE, MATRICES, PREFIX, WEIGHTS_FILE};
use crate::error::{ensure, error};
use crate::{Config, Repository, repository::read_text};
use dimwise::{AnyDevice, DType, DynTensor, Result, Rng, io::Weights, nn::LoraOptions};
use std::collections::{BTreeMap, BTreeSet};

const MOST_SHOWN: usize = 6;

pub(super) fn load(model: &mut dyn Adaptable, repository: &Repository) -> Result<()> {
    let json = read_text(&repository.file(CONFIG_FILE)?)?;
    let config = Config::parse(CONFIG_FILE, &json)?;
    let config = AdapterConfig::read(&config, &json)?;
    let weights = open_weights(repository)?;
    let plan = Plan::new(&Layout::of(model), &config, &weights)?;
    if let Some(faults) = plan.listed_faults() {
        return Err(error!(Io, "the adapter {repository} does not fit the model:\n  {faults}"));
    }
    let read = plan.sources.iter().map(|(name, source)| Ok((name.as_str(), source.read(&weights)?)));
    let mut values = read.collect::<Result<BTreeMap<_, _>>>()?;

    // The generator only seeds the dropout, since the values are replaced.
    model.add_lora_with(&|name| plan.adapters.get(name).copied(), &mut Rng::new(0))?;
    for (name, weight) in model.layer_weights_mut() {
        values.remove(name.as_str()).map(|values| weight.load_floats(values)).transpose()?;
    }
    for (name, param) in model.parameters_mut() {
        values.remove(name.as_str()).map(|values| param.load(values)).transpose()?;
        if plan.trained.contains(&name) {
            param.set_trainable(true);
        }
    }
    for (name, buffer) in model.buffers() {
        values.remove(name.as_str()).map(|values| buffer.load(values)).transpose()?;
    }
    model.eval();
    Ok(())
}

fn open_weights(repository: &Repository) -> Result<Weights> {
    for name in [WEIGHTS_FILE, "adapter_model.bin"] {
        if let Some(path) = repository.find(name)? {
            return Weights::open(path);
        }
    }
    Err(error!(Io, "{repository} has no {WEIGHTS_FILE}"))
}

/// What is to change, by the model's own names.
#[derive(Default)]
struct Plan {
    adapters: BTreeMap<String, LoraOptions>,
    sources: BTreeMap<String, Source>,
    /// The parameters of the base that the adapter trains.
    trained: BTreeSet<String>,
    faults: Vec<String>,
}

/// A tensor of the file, and what it is to become.
struct Source {
    key: String,
    shape: Vec<usize>,
    is_transposed: bool,
    /// That of what it replaces.
    precision: DType,
    device: AnyDevice,
}

impl Plan {
    fn new(layout: &Layout, config: &AdapterConfig, weights: &Weights) -> Result<Plan> {
        let (mut plan, mut keys) = (Plan::default(), BTreeMap::new());
        for key in weights.names() {
            let path = key.strip_prefix(PREFIX).unwrap_or(key).replace(".base_layer.", ".");
            plan.faults.extend(keys.insert(path, key).map(|twin| format!("`{twin}` and `{key}` are the same tensor")));
        }
        let adapted = plan.match_adapters(layout, config, &mut keys)?;
        plan.match_base(layout, config, &adapted, &mut keys);
        plan.faults.extend(keys.iter().map(|(path, key)| format!("`{key}` is unexpected: {}", why_not(layout, path))));
        for source in plan.sources.values() {
            let (key, wanted, found) = (&source.key, &source.shape, weights.shape(&source.key)?);
            if found != wanted {
                plan.faults.push(format!("`{key}` is {found:?}, but the model and the config make it {wanted:?}"));
            }
        }
        if adapted.is_empty() {
            plan.faults.insert(0, "target_modules names none of its linear layers".to_owned());
        }
        Ok(plan)
    }

    /// It gives the paths of the layers that get an adapter.
    fn match_adapters<'a>(
        &mut self,
        layout: &'a Layout,
        config: &AdapterConfig,
        keys: &mut BTreeMap<String, &str>,
    ) -> Result<BTreeSet<&'a str>> {
        let mut adapted = BTreeSet::new();
        for layer in &layout.layers {
            let Some(options) = config.options_for(layer)? else { continue };
            self.adapters.insert(layer.name.clone(), options);
            adapted.insert(layer.path.as_str());
            let precision = if layer.is_f64 { DType::F64 } else { DType::F32 };
            let shapes = [vec![options.rank, layer.inputs], vec![layer.outputs, options.rank]];
            for (matrix, shape) in MATRICES.into_iter().zip(shapes) {
                let path = joined(&layer.path, matrix);
                let Some(key) = keys.remove(&path).map(str::to_owned) else {
                    self.faults.push(format!("`{PREFIX}{path}` is missing"));
                    continue;
                };
                let source = Source { key, shape, is_transposed: false, precision, device: layer.device.clone() };
                self.sources.insert(joined(&layer.name, matrix), source);
            }
        }
        Ok(adapted)
    }

    /// As in PEFT, any tensor of the base that the file has is replaced.
    fn match_base(
        &mut self,
        layout: &Layout,
        config: &AdapterConfig,
        adapted: &BTreeSet<&str>,
        keys: &mut BTreeMap<String, &str>,
    ) {
        for (path, tensor) in &layout.tensors {
            let is_whole = config.saves_whole(path);
            if is_whole || config.biases.include(path, |layer| adapted.contains(layer)) {
                self.trained.insert(tensor.name.clone());
            }
            match keys.remove(path) {
                Some(key) if tensor.may_be_tied && is_whole => self.faults.push(format!(
                    "`{key}` is in modules_to_save, which is not implemented for an embedding that may be tied"
                )),
                Some(key) => {
                    let (shape, device, precision) = tensor.values.outline();
                    let (key, mut shape, device) = (key.to_owned(), shape.to_vec(), device.clone());
                    if tensor.is_transposed {
                        shape.reverse();
                    }
                    let source = Source { key, shape, is_transposed: tensor.is_transposed, precision, device };
                    self.sources.insert(tensor.name.clone(), source);
                }
                None if is_whole => self.faults.push(format!("`{PREFIX}{path}` is in modules_to_save, but is missing")),
                None if layout.new.iter().any(|layer| is_within(path, layer)) => {
                    self.faults.push(format!("`{path}` is in neither the adapter nor the base, so it would be random"));
                }
                None => {}
            }
        }
    }

    fn listed_faults(&self) -> Option<String> {
        let mut lines = Vec::from_iter(self.faults.iter().take(MOST_SHOWN).cloned());
        if self.faults.len() > MOST_SHOWN {
            lines.push(format!("and {} more", self.faults.len() - MOST_SHOWN));
        }
        (!lines.is_empty()).then(|| lines.join("\n  "))
    }
}

fn why_not(layout: &Layout, path: &str) -> &'static str {
    let layer = MATRICES.iter().find_map(|matrix| path.strip_suffix(matrix)?.strip_suffix('.'));
    match layer {
        Some(layer) if layout.layers.iter().any(|own| own.path == layer) => "the config gives that layer no adapter",
        Some(_) => "the model has no such linear layer",
        None if path.contains(".lora_embedding_") => "adapters on embeddings are not implemented",
        None => "the model has no such tensor",
    }
}

impl Source {
    fn read(&self, weights: &Weights) -> Result<DynTensor> {
        let values = weights.get_dyn(&self.key)?;
        let (key, found, wanted) = (&self.key, values.dtype(), self.precision);
        ensure!(found.is_float() == wanted.is_float(), Io, "`{key}` of the adapter is {found}, and must be {wanted}");
        // Rounding to the half precision of the base would lose much of what was trained.
        let would_round = matches!(wanted, DType::F16 | DType::BF16) && found != wanted;
        let values = values.to_dtype(if would_round { DType::F32 } else { wanted })?;
        let values = if self.is_transposed { values.t()?.contiguous()? } else { values }.to(&self.device)?;
        values.eval()?;
        Ok(values)
    }
}
