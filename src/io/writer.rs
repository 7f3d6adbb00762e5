//! Named tensors on their way to a file.

use super::error::{cannot_write, quoted};
use super::frozen::{ALL_FROZEN, frozen_in, is_all_frozen};
use super::{atomic, load::key_of, npz, safetensors, shards, stored::Metadata};
use crate::nn::{Module, WeightForm};
use crate::{DynTensor, Result, sorting::inserted};
use std::{collections::BTreeSet, fmt::Display, path::Path};

/// Collects named tensors and metadata, and saves them as safetensors, as shards or as npz.
///
/// Collecting copies nothing. A view is saved by its logical values, and the same contents always give the same bytes.
/// Every save is atomic: if it fails or is killed, the file that was there is whole. It keeps that file's permissions
/// and follows symbolic links, as the [guide](crate::guide::files) describes.
///
/// ```
/// # use dimwise::{io::{Weights, Writer}, nn::Linear, prelude::*};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.safetensors");
/// let layer = Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu);
/// Writer::new().module(&layer).tensor("mean", &tensor![0.5]).metadata("epochs", 3).save_safetensors(&path)?;
///
/// let weights = Weights::open(&path)?;
/// assert_eq!(weights.names().collect::<Vec<_>>(), ["bias", "mean", "weight"]);
/// assert_eq!(weights.metadata()["epochs"], "3");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "nothing is written until a `save_` method is called"]
#[doc(alias = "save", alias = "save_file", alias = "savez")]
pub struct Writer {
    tensors: Vec<(String, DynTensor)>,
    metadata: Metadata,
    /// Whether any module that `trainable` was given has a trainable parameter, once it has been given one.
    has_trainable: Option<bool>,
}

impl Writer {
    /// A writer with nothing in it.
    pub fn new() -> Writer {
        Writer::default()
    }

    /// Adds a tensor, with the values that it has now.
    pub fn tensor(mut self, name: impl Into<String>, tensor: &impl AsRef<DynTensor>) -> Writer {
        self.tensors.push((name.into(), tensor.as_ref().detach()));
        self
    }

    /// Adds a module's parameters, quantized weights and saved buffers under their names.
    ///
    /// A tied weight is one field, so it is saved once.
    pub fn module(self, module: &dyn Module) -> Writer {
        self.module_under("", module)
    }

    /// As [`Writer::module`], with `weight` saved as `PREFIX.weight`.
    pub fn module_under(self, prefix: &str, module: &dyn Module) -> Writer {
        self.module_without(prefix, module, &BTreeSet::new())
    }

    /// Adds what training changes in a module: the parameters that are not frozen, and the saved buffers.
    ///
    /// Buffers are there because a batch norm's statistics move even while its parameters are frozen. Saving is an
    /// error if no module that is added in this way has a trainable parameter, as after [`Module::merge_lora`].
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Linear, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("head.safetensors");
    /// let mut model = [0, 1].map(|seed| Linear::new(Dyn(3), Dyn(3), &mut Rng::new(seed), &Cpu));
    /// model[0].freeze();
    /// Writer::new().trainable(&model).save_safetensors(&path)?;
    ///
    /// let weights = Weights::open(&path)?;
    /// assert_eq!(weights.names().collect::<Vec<_>>(), ["1.bias", "1.weight"]);
    /// weights.load_into_with(&mut model, LoadOptions::new().trainable_only())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn trainable(self, module: &dyn Module) -> Writer {
        self.trainable_under("", module)
    }

    /// As [`Writer::trainable`], with `weight` saved as `PREFIX.weight`.
    pub fn trainable_under(mut self, prefix: &str, module: &dyn Module) -> Writer {
        *self.has_trainable.get_or_insert(false) |= !is_all_frozen(module);
        self.module_without(prefix, module, &inserted(frozen_in(module).map(|(name, _)| name)))
    }

    pub(super) fn module_without(self, prefix: &str, module: &dyn Module, left_out: &BTreeSet<String>) -> Writer {
        let weights = module.layer_weights().into_iter().filter(|(name, _)| !left_out.contains(name));
        let writer = weights.fold(self, |writer, (name, weight)| match weight.form() {
            WeightForm::Quantized(weights) => writer.quantized(key_of(prefix, &name), weights),
            WeightForm::Float(_) => writer,
        });
        let members = saved_members(module).filter(|(name, _)| !left_out.contains(name));
        members.fold(writer, |writer, (name, values)| writer.tensor(key_of(prefix, &name), &values))
    }

    /// Sets an entry of the safetensors metadata.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Display) -> Writer {
        self.metadata.insert(key.into(), value.to_string());
        self
    }

    /// Writes one safetensors file.
    ///
    /// # Errors
    /// If two tensors have one name, a tensor cannot be read, or the file cannot be written.
    pub fn save_safetensors(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check(path.as_ref())?;
        atomic::replace(path.as_ref(), |out| safetensors::write(out, &self.tensors, &self.metadata))
    }

    /// Writes `model.safetensors.index.json` and its shards into `folder`, which is made if need be.
    ///
    /// A shard holds at most `shard_bytes` of values, or else one tensor. The shards of an earlier save are deleted
    /// once the new index is in place, so the disk needs room for both. Of several saves to one folder at once, the
    /// last to finish stays, whole.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, nn::Linear, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// Writer::new().module(&Linear::new(Dyn(8), Dyn(4), &mut Rng::new(0), &Cpu)).save_sharded(&folder, 128)?;
    /// assert!(folder.path().join("model-00002-of-00002.safetensors").exists());
    /// assert_eq!(Weights::open(&folder)?.shape("weight")?, [4, 8]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Writer::save_safetensors`], and if the folder holds a `model.safetensors`, which would hide the shards.
    pub fn save_sharded(&self, folder: impl AsRef<Path>, shard_bytes: usize) -> Result<()> {
        self.check(folder.as_ref())?;
        shards::write(folder.as_ref(), &self.tensors, &self.metadata, shard_bytes)
    }

    /// Writes an npz file, without compression.
    ///
    /// # Errors
    /// As for [`Writer::save_safetensors`], and if there is metadata or a bf16 tensor, which npz cannot hold.
    pub fn save_npz(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.check(path)?;
        if let Some(key) = self.metadata.keys().next() {
            return Err(cannot_write(path, format!("npz has no place for metadata such as {}", quoted(key))));
        }
        atomic::replace(path, |out| npz::write(out, &self.tensors))
    }

    fn check(&self, path: &Path) -> Result<()> {
        if self.has_trainable == Some(false) {
            return Err(cannot_write(path, format!("{ALL_FROZEN}. Use `Writer::module`")));
        }
        let mut seen = BTreeSet::new();
        match self.tensors.iter().find(|(name, _)| !seen.insert(name.as_str())) {
            Some((name, _)) => Err(cannot_write(path, format!("two tensors are called {}", quoted(name)))),
            None => Ok(()),
        }
    }
}

/// What a file of weights holds for a module, beside its quantized weights.
pub(super) fn saved_members(module: &dyn Module) -> impl Iterator<Item = (String, DynTensor)> {
    let parameters = module.parameters().into_iter().map(|(name, param)| (name, param.value().clone()));
    let buffers = module.buffers().into_iter().filter(|(_, buffer)| buffer.is_saved());
    parameters.chain(buffers.map(|(name, buffer)| (name, buffer.value())))
}
