//! Training checkpoints: all that a run needs to go on exactly as it would have, in one safetensors file.

use super::error::{Cause, cannot_read, cannot_write, explained, quoted};
use super::frozen::{ALL_FROZEN, Snapshot, frozen_in, is_all_frozen, weights_of};
use super::load::{Plan, key_of};
use super::{LoadOptions, Weights, Writer, version::Versioned};
use crate::{
    Const, Cpu, DynTensor, Error, ErrorKind, Float, Int, Result, Rng, Tensor, nn::Module, optim::Optimizer,
    sorting::inserted,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    path::Path,
    str::FromStr,
};

/// `docs/files.md` describes it.
const LAYOUT: Versioned = Versioned { key: "dimwise.checkpoint.version", newest: 3, described_as: "a checkpoint of" };
/// What is written unless weights are left out, since a file claims no later version than it needs.
const WHOLE_VERSION: u64 = 2;
const RESERVED: &str = "dimwise.";
/// What the metadata keys of the optimiser's settings start with. Version 1 has none.
const SETTING: &str = "dimwise.optimizer.";
/// What the metadata keys of the weights that are left out start with.
const FROZEN: &str = "dimwise.frozen.";

const MOST_SHOWN: usize = 6;

const MODEL: &str = "model.";
const MODEL_RNG: &str = "model_rng.";
const OPTIMIZER: &str = "optimizer.";
const LEARNING_RATE: &str = "learning_rate";
const RNG: &str = "rng.";

/// Saves a model, its optimiser, random generators and values such as the step, for [`Checkpoint`] to restore.
///
/// ```
/// # use dimwise::{io::{Checkpoint, CheckpointWriter}, nn::Linear, optim::AdamW, prelude::*};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("run.safetensors");
/// let mut rng = Rng::new(0);
/// let (mut model, mut optimizer) = (Linear::new(Dyn(3), Dyn(2), &mut rng, &Cpu), AdamW::new(1e-3));
/// CheckpointWriter::new(&model, &optimizer)?.rng("batches", &rng).value("step", 100).save(&path)?;
///
/// let checkpoint = Checkpoint::open(&path)?;
/// checkpoint.restore(&mut model, &mut optimizer)?;
/// assert_eq!((checkpoint.rng("batches")?, checkpoint.value::<u64>("step")?), (rng, 100));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is written until `save` is called"]
pub struct CheckpointWriter {
    writer: Writer,
    generators: BTreeMap<String, [u64; 2]>,
    values: BTreeMap<String, String>,
    left_out: BTreeMap<String, Snapshot>,
}

impl CheckpointWriter {
    /// Takes the model and the optimiser as they are now. Training may go on while another thread saves this.
    ///
    /// # Errors
    /// As for [`Optimizer::state`].
    pub fn new(model: &dyn Module, optimizer: &dyn Optimizer) -> Result<CheckpointWriter> {
        CheckpointWriter::without(BTreeMap::new(), model, optimizer)
    }

    /// As [`CheckpointWriter::new`], with only a checksum of each frozen parameter and quantized weight.
    ///
    /// [`Checkpoint::restore`] then needs a model that has those weights already, and refuses one that has others.
    /// Saved buffers are kept, and so is a frozen parameter that the optimiser has state for, as training changed it.
    ///
    /// ```
    /// # use dimwise::{io::{Checkpoint, CheckpointWriter}, nn::Linear, optim::AdamW, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("run.safetensors");
    /// let model = |seeds: [u64; 2]| seeds.map(|seed| Linear::new(Dyn(3), Dyn(3), &mut Rng::new(seed), &Cpu));
    /// let (mut tuned, mut optimizer) = (model([0, 1]), AdamW::new(1e-3));
    /// tuned[0].freeze();
    /// CheckpointWriter::trainable(&tuned, &optimizer)?.save(&path)?;
    ///
    /// let checkpoint = Checkpoint::open(&path)?;
    /// checkpoint.restore(&mut model([0, 2]), &mut optimizer)?;
    /// let error = checkpoint.restore(&mut model([7, 1]), &mut optimizer).unwrap_err();
    /// assert!(error.to_string().contains("was trained on other frozen weights"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the model is all frozen and the optimiser has no state for it, and as for [`Optimizer::state`].
    pub fn trainable(model: &dyn Module, optimizer: &dyn Optimizer) -> Result<CheckpointWriter> {
        let state = optimizer.state(model)?;
        if state.is_empty() && is_all_frozen(model) {
            return Err(Error::new(ErrorKind::Value, format!("{ALL_FROZEN}. Use `CheckpointWriter::new`")));
        }
        let trained: BTreeSet<_> = inserted(state.keys().map(|key| key.rsplit_once('.').map_or("", |(name, _)| name)));
        let frozen = frozen_in(model).filter(|(name, _)| !trained.contains(name.as_str()));
        CheckpointWriter::without(inserted(frozen.map(|(name, it)| (name, Snapshot::of(it)))), model, optimizer)
    }

    fn without(
        left_out: BTreeMap<String, Snapshot>,
        model: &dyn Module,
        optimizer: &dyn Optimizer,
    ) -> Result<CheckpointWriter> {
        let lr = DynTensor::from_slice(&[optimizer.lr()], &[], &Cpu)?;
        let version = if left_out.is_empty() { WHOLE_VERSION } else { LAYOUT.newest };
        let mut writer = Writer::new().metadata(LAYOUT.key, version).tensor(LEARNING_RATE, &lr);
        writer = writer.module_without(MODEL, model, &inserted(left_out.keys().cloned()));
        for (name, state) in optimizer.state(model)? {
            writer = writer.tensor(format!("{OPTIMIZER}{name}"), &state);
        }
        for (name, value) in optimizer.settings(model) {
            writer = writer.metadata(format!("{SETTING}{name}"), value);
        }
        let generators = model.generators().into_iter();
        let generators = inserted(generators.map(|(name, generator)| (key_of(MODEL_RNG, &name), generator.state())));
        Ok(CheckpointWriter { writer, generators, values: BTreeMap::new(), left_out })
    }

    /// Sets a generator of the training loop's own, such as the one that draws batches.
    pub fn rng(mut self, name: impl Into<String>, rng: &Rng) -> CheckpointWriter {
        self.generators.insert(key_of(RNG, &name.into()), rng.state());
        self
    }

    /// Sets a value, such as the step. It is kept as text in the metadata, from which numbers come back exactly.
    pub fn value(mut self, key: impl Into<String>, value: impl Display) -> CheckpointWriter {
        self.values.insert(key.into(), value.to_string());
        self
    }

    /// Writes the file, atomically: if this fails or is killed, the checkpoint that was there is whole.
    ///
    /// # Errors
    /// As for [`Writer::save_safetensors`], and if a value's key starts with `dimwise.`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, mut writer) = (path.as_ref(), self.writer.clone());
        for (key, value) in &self.values {
            if key.starts_with(RESERVED) {
                return Err(cannot_write(path, format!("{} starts with `{RESERVED}`, which is reserved", quoted(key))));
            }
            writer = writer.metadata(key, value);
        }
        for (name, weight) in &self.left_out {
            let fingerprint = weight.fingerprint(name).map_err(|cause| cannot_write(path, cause))?;
            writer = writer.metadata(format!("{FROZEN}{name}"), fingerprint);
        }
        for (key, state) in &self.generators {
            writer = writer.tensor(key, &DynTensor::from_slice(&state.map(u64::cast_signed), &[2], &Cpu)?);
        }
        writer.save_safetensors(path)
    }
}

/// A file that [`CheckpointWriter`] wrote. See there for an example.
#[derive(Debug)]
#[doc(alias = "resume")]
pub struct Checkpoint {
    weights: Weights,
}

impl Checkpoint {
    /// Opens a checkpoint, as [`Weights::open`] does.
    ///
    /// # Errors
    /// As for [`Weights::open`], and if the file is not a training checkpoint or is of a newer format version.
    pub fn open(path: impl AsRef<Path>) -> Result<Checkpoint> {
        let weights = Weights::open(path)?;
        if LAYOUT.is_in(weights.metadata()).map_err(|cause| cannot_read(weights.path(), cause))? {
            return Ok(Checkpoint { weights });
        }
        let cause = format!(
            "it is not a training checkpoint, as its metadata has no `{}`. Load plain weights with `Weights::load_into`",
            LAYOUT.key
        );
        Err(cannot_read(weights.path(), cause))
    }

    /// Puts the model, with its precisions and its generators, and the optimiser's state and learning rate back.
    ///
    /// The model's mode and which parameters are frozen are the program's to set.
    ///
    /// # Errors
    /// If the checkpoint is that of another model, was written by another optimiser or one with other
    /// [settings](Optimizer::settings), or [`Optimizer::load_state`] refuses it. Also as for [`Weights::load_into`].
    /// If it is from [`CheckpointWriter::trainable`] and the model has other frozen weights. Then neither has changed.
    pub fn restore(&self, model: &mut dyn Module, optimizer: &mut dyn Optimizer) -> Result<()> {
        let plan = self.plan(model)?;
        self.require_settings(&optimizer.settings(model))?;
        self.apply(plan, model, optimizer)
    }

    /// As [`Checkpoint::restore`], for a run that is meant to go on with other settings than it was saved with.
    ///
    /// ```
    /// # use dimwise::{io::{Checkpoint, CheckpointWriter}, nn::Param, optim::AdamW, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("run.safetensors");
    /// let mut model = Param::new(tensor![1.0]);
    /// CheckpointWriter::new(&model, &AdamW::new(1e-3))?.save(&path)?;
    ///
    /// let (checkpoint, mut stricter) = (Checkpoint::open(&path)?, AdamW::new(1e-3).weight_decay(0.1));
    /// let error = checkpoint.restore(&mut model, &mut stricter).unwrap_err();
    /// assert!(error.to_string().contains("`weight_decay` was `0.01`, and is now `0.1`"));
    /// checkpoint.restore_with_new_settings(&mut model, &mut stricter)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Checkpoint::restore`], but for those about settings.
    pub fn restore_with_new_settings(&self, model: &mut dyn Module, optimizer: &mut dyn Optimizer) -> Result<()> {
        self.apply(self.plan(model)?, model, optimizer)
    }

    fn plan(&self, model: &dyn Module) -> Result<Plan<'_>> {
        let left_out = self.metadata_under(FROZEN);
        let options = LoadOptions::new().prefix(MODEL).keep_dtype();
        let options = options.leaving_out(inserted(left_out.keys().map(|&name| name.to_owned())));
        let plan = Plan::new(&self.weights, model, &options)?;
        self.require_base(&left_out, model)?;
        Ok(plan)
    }

    fn metadata_under(&self, prefix: &str) -> BTreeMap<&str, &String> {
        inserted(self.weights.metadata().iter().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?, value))))
    }

    fn require_base(&self, left_out: &BTreeMap<&str, &String>, model: &dyn Module) -> Result<()> {
        let (own, mut differences): (BTreeMap<_, _>, _) = (inserted(weights_of(model)), Vec::new());
        for (&name, &then) in left_out {
            let now = own.get(name).map(|&weight| Snapshot::of(weight).fingerprint(name)).transpose();
            let now = now.map_err(|cause| self.cannot_restore(cause))?;
            if now.as_ref() != Some(then) {
                let now = now.map_or("not in the model".to_owned(), |now| quoted(&now));
                differences.push(format!("{} was {}, and is now {now}", quoted(name), quoted(then)));
            }
        }
        if differences.is_empty() {
            return Ok(());
        }
        Err(self.cannot_restore(format!(
            "it holds only the trainable parameters, and was trained on other frozen weights: {}. Load the same base \
             model first, in the same precision",
            abridged(differences)
        )))
    }

    fn require_settings(&self, own: &BTreeMap<String, String>) -> Result<()> {
        let saved = self.metadata_under(SETTING);
        let names: BTreeSet<&str> = inserted(saved.keys().copied().chain(own.keys().map(String::as_str)));
        let shown = |value: Option<&String>| value.map_or("not set".to_owned(), |value| quoted(value).to_string());
        let difference = |name: &str| {
            let (then, now) = (saved.get(name).copied(), own.get(name));
            (then != now).then(|| format!("{} was {}, and is now {}", quoted(name), shown(then), shown(now)))
        };
        // Beside another algorithm, its settings are noise.
        let differences = match difference("algorithm") {
            Some(algorithm) => vec![algorithm],
            None => names.into_iter().filter_map(difference).collect(),
        };
        if saved.is_empty() || differences.is_empty() {
            return Ok(());
        }
        Err(self.cannot_restore(format!(
            "the optimiser is not the one that was saved: {}. If that is meant, use `restore_with_new_settings`",
            abridged(differences)
        )))
    }

    fn apply(&self, plan: Plan, model: &mut dyn Module, optimizer: &mut dyn Optimizer) -> Result<()> {
        let lr: Tensor<Float, ()> = self.weights.get(LEARNING_RATE, (), &Cpu)?;
        let (lr, mut state) = (lr.item()?, BTreeMap::new());
        for key in self.weights.names() {
            if let Some(name) = key.strip_prefix(OPTIMIZER) {
                state.insert(name.to_owned(), self.weights.get_dyn(key)?);
            }
        }
        let generator_states = self.generator_states(model)?;
        let staged = plan.read(model)?;
        optimizer.load_state(model, state).map_err(|cause| self.cannot_restore(cause))?;
        staged.apply(model)?;
        optimizer.set_lr(lr);
        for ((_, generator), state) in model.generators().into_iter().zip(generator_states) {
            generator.set_state(state);
        }
        Ok(())
    }

    /// A generator that [`CheckpointWriter::rng`] saved.
    ///
    /// # Errors
    /// If there is none of this name.
    pub fn rng(&self, name: &str) -> Result<Rng> {
        self.generator_state(&key_of(RNG, name)).map(Rng::from_state)
    }

    /// A value that [`CheckpointWriter::value`] saved.
    ///
    /// # Errors
    /// If there is none of this name, or it is not a `T`.
    pub fn value<T: FromStr<Err: Display>>(&self, key: &str) -> Result<T> {
        let refused = |cause: String| cannot_read(self.weights.path(), cause);
        let text =
            self.weights.metadata().get(key).ok_or_else(|| refused(format!("it has no value {}", quoted(key))))?;
        text.parse().map_err(|cause| refused(format!("its value {} is {}: {cause}", quoted(key), quoted(text))))
    }

    /// The file as plain tensors. For inference, load them with the prefix `model`.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// A state for each of the model's generators, in their order.
    fn generator_states(&self, model: &dyn Module) -> Result<Vec<[u64; 2]>> {
        let keys: Vec<String> = model.generators().iter().map(|(name, _)| key_of(MODEL_RNG, name)).collect();
        let is_unexpected = |key: &&str| key.starts_with(MODEL_RNG) && !keys.iter().any(|known| known == key);
        if let Some(key) = self.weights.names().find(is_unexpected) {
            return Err(self.cannot_restore(format!("{} is unexpected: the model has no such generator", quoted(key))));
        }
        keys.iter().map(|key| self.generator_state(key)).collect()
    }

    fn generator_state(&self, key: &str) -> Result<[u64; 2]> {
        let state: Tensor<Int, _> = self.weights.get(key, (Const::<2>,), &Cpu)?;
        let words = state.to_vec::<i64>()?;
        Ok([words[0], words[1]].map(i64::cast_unsigned))
    }

    fn cannot_restore(&self, cause: impl Into<Cause>) -> Error {
        explained(format_args!("cannot restore {}", self.weights.path().display()), cause)
    }
}

fn abridged(mut differences: Vec<String>) -> String {
    if differences.len() > MOST_SHOWN {
        let more = differences.drain(MOST_SHOWN..).count();
        differences.push(format!("and {more} more"));
    }
    differences.join("; ")
}
