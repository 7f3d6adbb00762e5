//! Filling a module from a file.

mod callback;
mod options;
mod pattern;
mod plan;
mod recipe;
mod rows;
mod rules;
mod source;
mod target;
mod weight;

use super::Weights;
use crate::{Error, ErrorKind, Result, nn::Module};
pub use options::LoadOptions;
pub(super) use plan::Plan;
pub use weight::Choice;

/// A member's key in a file. An empty name adds no level, as in a module.
pub(super) fn key_of(prefix: &str, name: &str) -> String {
    let prefix = prefix.strip_suffix('.').unwrap_or(prefix);
    let separator = if prefix.is_empty() || name.is_empty() { "" } else { "." };
    format!("{prefix}{separator}{name}")
}

impl Weights {
    /// Gives each parameter and saved buffer of `module` the values under its name, in the precision that it has.
    ///
    /// The old values stay until all the new ones are in memory. For a model that does not fit twice, build it on `Meta`
    /// or use [`LoadOptions::free_first`]. Frozen parameters stay frozen.
    ///
    /// A layer whose weight is quantized in the file becomes quantized, and any other member gets the floats that
    /// GGUF's blocks stand for. As in PyTorch, a batch norm keeps its own `num_batches_tracked` if the file has none.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, nn::Linear, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// let layer = |seed| Linear::new(Dyn(3), Dyn(2), &mut Rng::new(seed), &Cpu);
    /// let (trained, mut fresh) = (layer(0), layer(1));
    /// Writer::new().module(&trained).save_safetensors(&path)?;
    /// Weights::open(&path)?.load_into(&mut fresh)?;
    /// assert_eq!(fresh.weight.to_vec::<f32>()?, trained.weight.to_vec::<f32>()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a key is missing, unexpected, or of another shape or kind; the error lists them all. If a value is damaged or
    /// too large for the module's precision, a file has been overwritten or cannot be read, or memory runs out. The
    /// module is then unchanged.
    #[doc(alias = "load_state_dict")]
    pub fn load_into(&self, module: &mut dyn Module) -> Result<()> {
        self.load_into_with(module, LoadOptions::new())
    }

    /// As [`Weights::load_into`], with [`LoadOptions`].
    ///
    /// # Errors
    /// As for [`Weights::load_into`].
    pub fn load_into_with(&self, module: &mut dyn Module, options: LoadOptions) -> Result<()> {
        let plan = Plan::new(self, module, &options)?;
        if options.free_first {
            plan.free_old_values(module);
        }
        let has_old_values =
            |module: &dyn Module| module.parameters().iter().any(|(_, old)| old.value().eval().is_ok());
        match plan.read(module) {
            Err(error) if error.kind() == ErrorKind::Fault && !options.free_first && has_old_values(module) => {
                let advice = "If the old values are not needed, `LoadOptions::free_first` makes room";
                Err(Error::new(error.kind(), format!("{error}. {advice}")))
            }
            staged => staged?.apply(module),
        }
    }

    /// The names of the members of `module` for which the file has nothing.
    ///
    /// They are listed whether or not `options` allows that. No values are read, and `module` may be on `Meta`. See
    /// [`LoadOptions::allow_missing`] for an example.
    ///
    /// # Errors
    /// If a rule of `options` is malformed.
    #[doc(alias = "missing_keys")]
    pub fn missing_members(&self, module: &dyn Module, options: &LoadOptions) -> Result<Vec<String>> {
        plan::missing_members(self, module, options)
    }
}
