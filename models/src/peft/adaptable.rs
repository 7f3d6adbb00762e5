//! What PEFT's format needs to know of a model, and what the model gains by saying it.

use super::{add, load, save};
use crate::Repository;
use dimwise::nn::{LoraOptions, Module};
use dimwise::{Result, Rng};
use std::path::Path;

/// A model whose LoRA adapters can be exchanged with PEFT.
///
/// Every model of this crate is one. A model of your own whose members have PyTorch's names needs only an empty `impl`.
pub trait Adaptable: Module {
    /// transformers' path for the layer or parameter that this model calls `name`.
    fn published_name(&self, name: &str) -> String {
        name.to_owned()
    }

    /// PEFT's name for what the model does, such as `CAUSAL_LM` or `SEQ_CLS`.
    fn task_type(&self) -> Option<&'static str> {
        None
    }

    /// Whether transformers keeps the weight of the layer `name` as `(in, out)`, as it does in GPT-2.
    fn is_transposed(&self, _name: &str) -> bool {
        false
    }

    /// Whether the linear layer `name` has weights that its base lacks, outside a head. It is trained and saved whole.
    fn is_new(&self, _name: &str) -> bool {
        false
    }

    /// As [`Module::add_lora`], by transformers' names. A classifier's head gets no adapter, and is trained whole.
    ///
    /// The target `all-linear` names every linear layer but the output layer.
    ///
    /// # Errors
    /// As for [`Module::add_lora`].
    #[doc(alias = "get_peft_model")]
    fn add_adapter(&mut self, targets: &[&str], options: LoraOptions, rng: &mut Rng) -> Result<()>
    where
        Self: Sized,
    {
        add::add(self, targets, options, rng)
    }

    /// Writes the adapters into `folder` for PEFT, with a classifier's head and whatever else is not frozen.
    ///
    /// `base` is the id or folder of the model that they belong to, which PEFT's `AutoPeftModel` then opens.
    ///
    /// # Errors
    /// If the model has no adapter, PEFT could not express what is trained, or a file cannot be written.
    #[doc(alias = "save_pretrained")]
    fn save_adapter(&self, folder: impl AsRef<Path>, base: &str) -> Result<()>
    where
        Self: Sized,
    {
        save::save(self, folder.as_ref(), base)
    }

    /// Adds the adapter in a folder, or on the Hub under an id such as `owner/name`.
    ///
    /// It puts the model in eval mode. What the adapter had trained can be trained on, and the rest is frozen.
    ///
    /// # Errors
    /// If a file is missing or damaged, a setting is not implemented, or the adapter does not fit the model. The model
    /// is then unchanged.
    #[doc(alias = "PeftModel")]
    fn load_adapter(&mut self, adapter: impl AsRef<Path>) -> Result<()>
    where
        Self: Sized,
    {
        self.load_adapter_from(&Repository::open(adapter)?)
    }

    /// As [`Adaptable::load_adapter`], from a repository that is already open, as one at a chosen revision is.
    ///
    /// # Errors
    /// As for [`Adaptable::load_adapter`].
    fn load_adapter_from(&mut self, repository: &Repository) -> Result<()>
    where
        Self: Sized,
    {
        load::load(self, repository)
    }
}
