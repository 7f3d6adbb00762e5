//! Filling a module from a file.

mod plan;
mod source;

use super::Weights;
use crate::{Error, ErrorKind, Result, nn::Module};
pub(super) use plan::Plan;

/// How [`Weights::load_into_with`] matches a file to a module.
///
/// A pattern is a whole key as the file has it, prefix included, in which `*` stands for any text.
///
/// ```
/// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Linear, prelude::*};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.safetensors");
/// let mut layer = Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu);
/// let mut published = layer.clone();
/// published.set_dtype(BF16);
/// let ids = Int::arange(Dyn(8), &Cpu);
/// Writer::new().module_under("bert", &published).tensor("bert.position_ids", &ids).save_safetensors(&path)?;
///
/// let options = LoadOptions::new().prefix("bert").ignore_unexpected("*.position_ids").keep_dtype();
/// Weights::open(&path)?.load_into_with(&mut layer, options)?;
/// assert_eq!(layer.weight.dtype(), BF16);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LoadOptions {
    prefix: String,
    ignored: Vec<String>,
    skipped: Vec<String>,
    keep_dtype: bool,
    free_first: bool,
}

impl LoadOptions {
    /// The file and the module must have the same keys, and values are converted to the module's precision.
    pub fn new() -> LoadOptions {
        LoadOptions::default()
    }

    /// Looks for `weight` under `PREFIX.weight`. Keys outside the prefix are passed over. The dot is optional.
    pub fn prefix(self, prefix: &str) -> LoadOptions {
        LoadOptions { prefix: prefix.to_owned(), ..self }
    }

    /// Lets the file have keys like `pattern` that the module lacks, such as a tied `lm_head.weight`.
    #[doc(alias = "strict")]
    pub fn ignore_unexpected(mut self, pattern: &str) -> LoadOptions {
        self.ignored.push(pattern.to_owned());
        self
    }

    /// Does not load keys like `pattern`, whether or not the file has them. A new head keeps its initial values so.
    pub fn skip(mut self, pattern: &str) -> LoadOptions {
        self.skipped.push(pattern.to_owned());
        self
    }

    /// Gives the module the file's precisions, instead of converting to its own.
    pub fn keep_dtype(self) -> LoadOptions {
        LoadOptions { keep_dtype: true, ..self }
    }

    /// Frees the module's old values once the keys and shapes are seen to fit, so that it is never in memory twice.
    ///
    /// Use it when you have no need of those values. After an `Err`, the tensors that were to be loaded may be
    /// [empty](crate::Tensor::to_empty).
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().module(&[Param::new(tensor![2.0])]).save_safetensors(&path)?;
    /// let mut model = [Param::new(tensor![1.0])];
    /// Weights::open(&path)?.load_into_with(&mut model, LoadOptions::new().free_first())?;
    /// assert_eq!(model[0].item::<f32>()?, 2.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn free_first(self) -> LoadOptions {
        LoadOptions { free_first: true, ..self }
    }

    fn skips(&self, key: &str) -> bool {
        self.skipped.iter().any(|pattern| matches(pattern, key))
    }

    fn passes_over(&self, key: &str) -> bool {
        let is_under_prefix = self.prefix.is_empty() || key.starts_with(&format!("{}.", key_of(&self.prefix, "")));
        !is_under_prefix || self.skips(key) || self.ignored.iter().any(|pattern| matches(pattern, key))
    }
}

/// A member's key in a file. An empty name adds no level, as in a module.
pub(super) fn key_of(prefix: &str, name: &str) -> String {
    let prefix = prefix.strip_suffix('.').unwrap_or(prefix);
    let separator = if prefix.is_empty() || name.is_empty() { "" } else { "." };
    format!("{prefix}{separator}{name}")
}

fn matches(pattern: &str, key: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == key };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = key.strip_prefix(start).and_then(|key| key.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

impl Weights {
    /// Gives each parameter and saved buffer of `module` the values under its name, in the precision that it has.
    ///
    /// The old values stay until all the new ones are in memory. For a model that does not fit twice, build it on `Meta`
    /// or use [`LoadOptions::free_first`]. Frozen parameters stay frozen.
    ///
    /// A layer whose weight is quantized in the file becomes quantized. As in PyTorch, a batch norm keeps its own
    /// `num_batches_tracked` if the file has none.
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
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["a.0.b", "*", "a.*", "*.b", "a.*.b", "a*0*b", "a.0.b*", "**", "*.*.*"] {
            assert!(matches(pattern, "a.0.b"), "{pattern}");
        }
        for pattern in ["", "a", "0.b", "*.c", "a.0*0.b", "*b*a*", "*.*.*.*"] {
            assert!(!matches(pattern, "a.0.b"), "{pattern}");
        }
    }
}
