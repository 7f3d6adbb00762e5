//! From a repository's files to a model.

use crate::{Mix, Repository, error::ensure, progress::ByteBar};
use dimwise::io::{LoadOptions, Weights};
use dimwise::nn::{Module, ToDevice, WeightForm};
use dimwise::{Cpu, Device, Result};
use std::{collections::BTreeMap, path::Path};

/// Fewer load in a moment.
const FEWEST_BYTES_FOR_A_BAR: u64 = 100 << 20;

/// What can be read from a published model's files.
pub trait Pretrained<Dev: Device>: Sized {
    /// Reads it from a repository that is already open, as one at a chosen revision is.
    ///
    /// # Errors
    /// If a file is missing or damaged, a setting is not implemented, or the weights do not fit the config.
    fn load(repository: &Repository, device: &Dev) -> Result<Self>;

    /// Reads it from a folder, or from the Hugging Face Hub by an id such as `owner/name`.
    ///
    /// # Errors
    /// As for [`Repository::open`] and [`Pretrained::load`].
    #[doc(alias = "from_pretrained")]
    fn open(model: impl AsRef<Path>, device: &Dev) -> Result<Self> {
        Self::load(&Repository::open(model.as_ref())?, device)
    }
}

/// Gives a model that was built on `Meta` the file's weights, in the file's precision or as `mix` says, frozen and in eval mode.
pub(crate) fn filled<M: ToDevice<On<Dev>: Module>, Dev: Device>(
    blank: &M,
    weights: &Weights,
    options: LoadOptions,
    mix: Option<&Mix>,
    device: &Dev,
) -> Result<M::On<Dev>> {
    let mut model = blank.to(device);
    model.freeze();
    model.eval();
    fill(&mut model, weights, options, mix)?;
    Ok(model)
}

fn fill(model: &mut dyn Module, weights: &Weights, options: LoadOptions, mix: Option<&Mix>) -> Result<()> {
    let bar = ByteBar::new("loading weights".to_owned(), FEWEST_BYTES_FOR_A_BAR);
    let options = options.keep_dtype().on_progress(move |done, total| bar.show(done, total));
    let Some(mix) = mix else { return weights.load_into_with(model, options) };
    let choices = mix.choices(model)?;
    let schemes = BTreeMap::from_iter(choices.iter().map(|(name, choice)| (name.clone(), choice.scheme)));
    weights.load_into_with(model, options.quantize(move |name, _| choices.get(name).cloned()))?;
    for (name, weight) in model.layer_weights() {
        let (WeightForm::Quantized(own), Some(&wanted)) = (weight.form(), schemes.get(&name)) else { continue };
        let (found, path) = (own.scheme(), weights.path().display());
        let advice = "and rounding twice adds error. Open it as it is, or quantize a file of floats";
        ensure!(found == wanted, Value, "`{name}` cannot become {wanted}: it is {found} already in {path}, {advice}");
    }
    // Nothing will ask for buffers like those that the floats passed through.
    Cpu::empty_pool();
    Ok(())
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
        if is_comparable && weights.are_equal(table, copy)? {
            options = options.skip(copy);
        } else {
            has_head |= copy == head;
        }
    }
    Ok((if table == names[0] { options } else { options.rename(table, names[0]) }, has_head))
}
