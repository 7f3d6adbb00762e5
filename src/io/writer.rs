//! Named tensors on their way to a file.

use super::error::{cannot_write, quoted};
use super::frozen::{ALL_FROZEN, frozen_in, is_all_frozen};
use super::outgoing::{Named, Outgoing};
use super::{atomic, gguf, load::key_of, memory, npz, quantized, safetensors, shards, stored::Metadata};
use crate::nn::{Module, WeightForm};
use crate::{DynTensor, Result, quantized::DynQuantized, sorting::inserted};
use std::{
    collections::BTreeSet,
    fmt::Display,
    path::{Path, PathBuf},
};

/// Collects named tensors and metadata, and saves them as safetensors, as shards, as GGUF or as npz.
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
    tensors: Vec<(String, Outgoing)>,
    metadata: Metadata,
    gguf_metadata: gguf::Metadata,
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
        self.tensors.push((name.into(), Outgoing::Plain(tensor.as_ref().detach())));
        self
    }

    /// Adds quantized weights. [`Writer::module`] does this by itself.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// let table = Quantized::new(&tensor![[0.0, 1.0, 15.0]], Scheme::Q4)?;
    /// Writer::new().quantized("table", table.as_dyn()).save_safetensors(&path)?;
    ///
    /// let weights = Weights::open(&path)?;
    /// assert!(weights.is_quantized("table"));
    /// assert_eq!(weights.get_quantized_dyn("table")?.dequantize()?.to_vec::<f32>()?, [0.0, 1.0, 15.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn quantized(mut self, name: impl Into<String>, weights: &DynQuantized) -> Writer {
        self.tensors.push((name.into(), Outgoing::Quantized(weights.clone())));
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

    /// Sets an entry of the metadata, as text.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Display) -> Writer {
        self.metadata.insert(key.into(), value.to_string());
        self
    }

    /// Sets an entry of a GGUF file's metadata. See [`gguf`] for an example.
    ///
    /// llama.cpp wants each key in one type, which for most counts is u32. Only GGUF can hold such entries.
    pub fn gguf_metadata(mut self, key: impl Into<String>, value: impl Into<gguf::Value>) -> Writer {
        self.gguf_metadata.0.insert(key.into(), value.into());
        self
    }

    /// Writes one safetensors file.
    ///
    /// # Errors
    /// If two tensors have one name, a tensor cannot be read, or the file cannot be written.
    pub fn save_safetensors(&self, path: impl AsRef<Path>) -> Result<()> {
        let (tensors, metadata) = self.in_parts(path.as_ref())?;
        atomic::replace(path.as_ref(), |out| safetensors::write(out, &tensors, &metadata))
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
        let (tensors, metadata) = self.in_parts(folder.as_ref())?;
        shards::write(folder.as_ref(), &tensors, &metadata, shard_bytes)
    }

    /// Writes one GGUF file, with the tensors in the order in which they were added. See [`Weights::scheme`] for an
    /// example.
    ///
    /// # Errors
    /// As for [`Writer::save_safetensors`], and for what llama.cpp would not read: weights in a uniform scheme, a
    /// tensor that is not of floats, i32 or i64, is empty or has over 4 axes, or a name of over 63 bytes.
    ///
    /// [`Weights::scheme`]: super::Weights::scheme
    pub fn save_gguf(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check(path.as_ref(), &self.tensors)?;
        atomic::replace(path.as_ref(), |out| {
            gguf::write::whole(out, &self.tensors, &self.gguf_metadata, &self.metadata)
        })
    }

    /// Writes GGUF in parts that are named after `path`, and gives their paths.
    ///
    /// A part holds at most `part_bytes` of values, or else one tensor. The set appears whole or not at all.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, nn::Linear, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// let writer = Writer::new().module(&Linear::new(Dyn(8), Dyn(4), &mut Rng::new(0), &Cpu));
    /// let parts = writer.save_gguf_split(folder.path().join("model.gguf"), 128)?;
    /// assert!(parts[1].ends_with("model-00002-of-00002.gguf"));
    /// assert_eq!(Weights::open(&parts[1])?.shape("weight")?, [4, 8]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Writer::save_gguf`], and if a set with these names is there, since it could not be replaced at once.
    pub fn save_gguf_split(&self, path: impl AsRef<Path>, part_bytes: usize) -> Result<Vec<PathBuf>> {
        let path = path.as_ref();
        self.check(path, &self.tensors)?;
        gguf::write::parts(path, &self.tensors, &self.gguf_metadata, &self.metadata, part_bytes)
            .map_err(|cause| cannot_write(path, cause))
    }

    /// Writes an npz file, without compression.
    ///
    /// # Errors
    /// As for [`Writer::save_safetensors`], and if there is metadata or a bf16 tensor, which npz cannot hold.
    pub fn save_npz(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let (tensors, metadata) = self.in_parts(path)?;
        if let Some(key) = metadata.keys().next() {
            return Err(cannot_write(path, format!("npz has no place for metadata such as {}", quoted(key))));
        }
        // Quantized weights come with metadata, so there are none.
        let plain = |(name, tensor)| if let Outgoing::Plain(values) = tensor { Some((name, values)) } else { None };
        atomic::replace(path, |out| npz::write(out, &Vec::from_iter(tensors.into_iter().filter_map(plain))))
    }

    /// The contents for a format that has only plain tensors and text.
    fn in_parts(&self, path: &Path) -> Result<(Vec<(String, Outgoing)>, Metadata)> {
        if let Some((key, _)) = self.gguf_metadata.iter().next() {
            return Err(cannot_write(
                path,
                format!("only GGUF has a place for typed metadata such as {}", quoted(key)),
            ));
        }
        let names = self.tensors.iter().map(|(name, _)| name);
        let text_len = names.chain(self.metadata.keys()).chain(self.metadata.values()).map(String::len).sum();
        memory::require_room_for_header(text_len, self.tensors.len() + self.metadata.len())
            .map_err(|cause| cannot_write(path, cause))?;
        let mut metadata = self.metadata.clone();
        let tensors = quantized::in_parts(&self.tensors, &mut metadata);
        self.check(path, &tensors).map(|()| (tensors, metadata))
    }

    fn check(&self, path: &Path, tensors: &Named) -> Result<()> {
        if self.has_trainable == Some(false) {
            return Err(cannot_write(path, format!("{ALL_FROZEN}. Use `Writer::module`")));
        }
        let mut seen = BTreeSet::new();
        match tensors.iter().find(|(name, _)| !seen.insert(name.as_str())) {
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
