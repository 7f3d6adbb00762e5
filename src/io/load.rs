//! Filling a module from a file.

use super::error::{Cause, cannot_read, quoted};
use super::stored::{self, StoredTensor};
use super::{Weights, quantized::part_keys, writer::saved_members};
use crate::nn::{Module, WeightForm};
use crate::{AnyDevice, Cpu, DType, DynTensor, Error, ErrorKind, Result, quantized::DynQuantized};
use std::collections::{BTreeMap, BTreeSet};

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
    /// Tensors are replaced one at a time, so a model is never in memory twice. Frozen parameters stay frozen.
    /// A layer whose weight is quantized in the file becomes quantized.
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
    /// If a key is missing, unexpected, of another shape or kind, or damaged. The error lists them all, and the module
    /// is unchanged. Only a device that fails on the way, as by running out of memory, leaves it partly loaded.
    #[doc(alias = "load_state_dict")]
    pub fn load_into(&self, module: &mut dyn Module) -> Result<()> {
        self.load_into_with(module, LoadOptions::new())
    }

    /// As [`Weights::load_into`], with [`LoadOptions`].
    ///
    /// # Errors
    /// As for [`Weights::load_into`].
    pub fn load_into_with(&self, module: &mut dyn Module, options: LoadOptions) -> Result<()> {
        Plan::new(self, module, &options)?.apply(module)
    }
}

/// A load that has passed every check, by the members' names.
pub(super) struct Plan<'a> {
    sources: BTreeMap<String, Source<'a>>,
    quantized: BTreeMap<String, DynQuantized>,
}

enum Source<'a> {
    /// Read ahead, because only reading it shows that it is sound.
    Read(DynTensor),
    Unread {
        key: String,
        stored: &'a StoredTensor,
        dtype: DType,
    },
}

impl<'a> Plan<'a> {
    pub fn new(weights: &'a Weights, module: &dyn Module, options: &LoadOptions) -> Result<Plan<'a>> {
        weights.check_quantized_version().map_err(|cause| cannot_read(weights.path(), cause))?;
        let (mut sources, mut wanted, mut faults) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
        let (mut quantized, mut settled) = (BTreeMap::new(), BTreeSet::new());
        for (name, weight) in module.layer_weights() {
            let (key, current) = (key_of(&options.prefix, &name), weight.form());
            if weights.is_quantized(&key) || matches!(current, WeightForm::Quantized(_)) {
                wanted.extend(part_keys(&key));
                if !weights.is_quantized(&key) {
                    wanted.insert(key.clone());
                }
                if options.skips(&key) {
                    continue;
                }
                match weights.quantized_for(&key, current) {
                    Ok(found) => drop(quantized.insert(name, found)),
                    Err(cause) => faults.push(format!("{} does not fit: {cause}", quoted(&key))),
                }
                if !settled.insert(key.clone()) {
                    faults.push(format!("the module has two members called {}", quoted(&key)));
                }
            }
        }
        for (name, current) in saved_members(module) {
            let key = key_of(&options.prefix, &name);
            if options.skips(&key) || settled.contains(&key) {
                continue;
            }
            if !wanted.insert(key.clone()) {
                faults.push(format!("the module has two members called {}", quoted(&key)));
            } else if !weights.contains(&key) {
                faults.push(format!("{} is missing: the module has it as {}", quoted(&key), current.shape_text()));
            } else {
                match Source::new(&key, weights.stored(&key)?, &current, options.keep_dtype) {
                    Ok(source) => drop(sources.insert(name, source)),
                    Err(cause) => faults.push(format!("{} does not fit: {cause}", quoted(&key))),
                }
            }
        }
        for key in weights.names().filter(|&key| !wanted.contains(key) && !options.passes_over(key)) {
            let shape = stored::shape_text(weights.shape(key)?);
            faults.push(format!("{} is unexpected: the file has it as {shape}", quoted(key)));
        }
        if faults.is_empty() {
            return Ok(Plan { sources, quantized });
        }
        let message = format!("cannot load {} into the module:\n  {}", weights.path().display(), faults.join("\n  "));
        Err(Error::new(ErrorKind::Io, message))
    }

    pub fn apply(mut self, module: &mut dyn Module) -> Result<()> {
        for (name, weight) in module.layer_weights_mut() {
            self.quantized.get(&name).map(|weights| weight.load_quantized(weights)).transpose()?;
        }
        if !self.quantized.is_empty() {
            // Nothing will ask for buffers like those of the float weights again.
            Cpu::empty_pool();
        }
        for (name, param) in module.parameters_mut() {
            if let Some(source) = self.sources.remove(&name) {
                param.load(source.into_values(param.value().device())?)?;
            }
        }
        for (name, buffer) in module.buffers().into_iter().filter(|(_, buffer)| buffer.is_saved()) {
            if let Some(source) = self.sources.remove(&name) {
                buffer.load(source.into_values(buffer.value().device())?)?;
            }
        }
        Ok(())
    }
}

impl<'a> Source<'a> {
    fn new(key: &str, stored: &'a StoredTensor, current: &DynTensor, keep_dtype: bool) -> Result<Self, Cause> {
        let (found, own) = (stored.encoding.element.dtype()?, current.dtype());
        let is_same_kind = (found.is_float(), found.is_int()) == (own.is_float(), own.is_int());
        if !is_same_kind || stored.encoding.shape != current.shape() {
            let (shape, own_shape) = (stored::shape_text(&stored.encoding.shape), current.shape_text());
            return Err(format!("the file has {found} {shape}, and the module {own} {own_shape}").into());
        }
        let dtype = if keep_dtype { found } else { own };
        if stored.has_unchecked_values() {
            return Ok(Source::Read(read_as(stored, dtype, current.device())?));
        }
        Ok(Source::Unread { key: key.to_owned(), stored, dtype })
    }

    fn into_values(self, device: &AnyDevice) -> Result<DynTensor> {
        match self {
            Source::Read(values) => Ok(values),
            Source::Unread { key, stored, dtype } => {
                read_as(stored, dtype, device).map_err(|cause| stored.error(&key, cause))
            }
        }
    }
}

/// Floats round, but an integer that wrapped would be a wrong number.
fn read_as(stored: &StoredTensor, dtype: DType, device: &AnyDevice) -> Result<DynTensor, Cause> {
    let values = stored.read(device)?;
    Ok(if dtype.is_float() { values.to_dtype(dtype)? } else { values.convert(dtype)? })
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
