//! How a file is matched to a module.

use super::callback::{Callback, Chooser, Progress};
use super::{Choice, key_of, pattern::OptionalPrefixes, rules::Rule};
use std::{collections::BTreeSet, sync::Arc};

/// How [`Weights::load_into_with`](crate::io::Weights::load_into_with) matches a file to a module.
///
/// A pattern is a whole key, prefix included, in which `*` stands for any text.
///
/// The rules [`rename`](Self::rename), [`transpose`](Self::transpose), [`reorder_rows`](Self::reorder_rows),
/// [`split`](Self::split), [`concat`](Self::concat), [`stack`](Self::stack) and [`unstack`](Self::unstack) rewrite the
/// file's keys in the order in which they are given, so each sees the names that the earlier ones left. In a new name,
/// each `*` is the text that the same `*` matched. Other patterns match a key either as the file has it or as the rules
/// leave it.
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
    pub(super) prefix: String,
    pub(super) optional_prefixes: OptionalPrefixes,
    pub(super) rules: Vec<Rule>,
    pub(super) reshaped: Vec<String>,
    pub(super) ignored: Vec<String>,
    pub(super) skipped: Vec<String>,
    pub(super) optional: Vec<String>,
    /// The names of the members that a checkpoint does not hold.
    pub(super) left_out: BTreeSet<String>,
    pub(super) trainable_only: bool,
    pub(super) keep_dtype: bool,
    pub(super) free_first: bool,
    pub(super) progress: Option<Progress>,
    pub(super) chooser: Option<Chooser>,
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

    /// Lets each key, and each of the module's names, start with `PREFIX.` or not. Patterns match either spelling.
    ///
    /// So a checkpoint of a bare encoder fills a model that has one as a field, and the other way round.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("bert.0", &tensor![2.0]).tensor("1", &tensor![3.0]).save_safetensors(&path)?;
    /// let mut model = [0, 1].map(|_| Param::new(tensor![0.0]));
    /// let options = LoadOptions::new().optional_prefix("bert");
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!((model[0].item::<f32>()?, model[1].item::<f32>()?), (2.0, 3.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "base_model_prefix")]
    pub fn optional_prefix(mut self, prefix: &str) -> LoadOptions {
        self.optional_prefixes.push(prefix);
        self
    }

    /// Gives keys like `from` the name `to`. It is an error if two keys then stand for one member.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::LayerNorm, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("0.gamma", &tensor![2.0]).tensor("0.beta", &tensor![3.0]).save_safetensors(&path)?;
    /// let mut model = [LayerNorm::new(Dyn(1), &Cpu)];
    /// let options = LoadOptions::new().rename("*.gamma", "*.weight").rename("*.beta", "*.bias");
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(model[0].forward(&Float::ones((Dyn(1),), &Cpu)).item::<f32>()?, 3.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "key_mapping")]
    pub fn rename(self, from: &str, to: &str) -> LoadOptions {
        self.with(Rule::Rename { from: from.to_owned(), to: to.to_owned() })
    }

    /// Swaps the last two axes of tensors like `pattern`, as for weights that are stored as `(in, out)`.
    ///
    /// A pattern that matches nothing is an error, since square weights would fit all the same.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("0", &tensor![[1.0, 2.0], [3.0, 4.0]]).save_safetensors(&path)?;
    /// let mut model = [Param::new(Float::zeros((Dyn(2), Dyn(2)), &Cpu))];
    /// let options = LoadOptions::new().transpose("0");
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(model[0].to_vec::<f32>()?, [1.0, 3.0, 2.0, 4.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn transpose(self, pattern: &str) -> LoadOptions {
        self.with(Rule::Transpose(pattern.to_owned()))
    }

    /// Puts the rows of tensors like `pattern` in another order, as for rotary halves that a file interleaves.
    ///
    /// `order` is given the number of rows, and row `i` becomes the file's row `order(rows)[i]`. The rows of a vector
    /// are its elements, and with more than two axes each matrix is reordered. It is an error if the order does not
    /// have each row once, or if the pattern matches nothing.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("0", &tensor![[1.0], [2.0], [3.0]]).save_safetensors(&path)?;
    /// let mut model = [Param::new(Float::zeros((Dyn(3), Dyn(1)), &Cpu))];
    /// let options = LoadOptions::new().reorder_rows("0", |rows| (1..rows).chain([0]).collect());
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(model[0].to_vec::<f32>()?, [2.0, 3.0, 1.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "permute")]
    pub fn reorder_rows(
        self,
        pattern: &str,
        order: impl Fn(usize) -> Vec<usize> + Send + Sync + 'static,
    ) -> LoadOptions {
        self.with(Rule::Reorder(pattern.to_owned(), Callback(Arc::new(order))))
    }

    /// Cuts each tensor like `from` along `axis` into `parts`, as for a fused projection of queries, keys and values.
    ///
    /// The parts have the sizes of the members of those names. If there are no such members, they are equal.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("fused", &tensor![1.0, 2.0, 3.0]).save_safetensors(&path)?;
    /// let mut model = [2, 1].map(|size| Param::new(Float::zeros((Dyn(size),), &Cpu)));
    /// let options = LoadOptions::new().split("fused", &["0", "1"], 0);
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!((model[0].to_vec::<f32>()?, model[1].to_vec::<f32>()?), (vec![1.0, 2.0], vec![3.0]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn split(self, from: &str, parts: &[&str], axis: isize) -> LoadOptions {
        self.with(Rule::Split { from: from.to_owned(), parts: owned(parts), axis })
    }

    /// Joins tensors like `parts` along `axis`, in that order, into one called `to`.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("0.gate", &tensor![1.0]).tensor("0.up", &tensor![2.0]).save_safetensors(&path)?;
    /// let mut model = [Param::new(tensor![0.0, 0.0])];
    /// let options = LoadOptions::new().concat(&["*.gate", "*.up"], "*", 0);
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(model[0].to_vec::<f32>()?, [1.0, 2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "join", alias = "cat")]
    pub fn concat(self, parts: &[&str], to: &str, axis: isize) -> LoadOptions {
        self.with(Rule::Concat { parts: owned(parts), to: to.to_owned(), axis })
    }

    /// Stacks tensors like `items` along a new first axis, into one called `to`. In `items`, `#` counts them from 0.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("0.e0", &tensor![1.0]).tensor("0.e1", &tensor![2.0]).save_safetensors(&path)?;
    /// let mut model = [Param::new(tensor![[0.0], [0.0]])];
    /// let options = LoadOptions::new().stack("*.e#", "*");
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(model[0].to_vec::<f32>()?, [1.0, 2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stack(self, items: &str, to: &str) -> LoadOptions {
        self.with(Rule::Stack { items: items.to_owned(), to: to.to_owned() })
    }

    /// Takes each tensor like `from` apart along its first axis, into `items`, in which `#` counts them from 0.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("experts", &tensor![[1.0], [2.0]]).save_safetensors(&path)?;
    /// let mut model = [0, 1].map(|_| Param::new(tensor![0.0]));
    /// let options = LoadOptions::new().unstack("experts", "#");
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(model[1].item::<f32>()?, 2.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn unstack(self, from: &str, items: &str) -> LoadOptions {
        self.with(Rule::Unstack { from: from.to_owned(), items: items.to_owned() })
    }

    /// Lets tensors like `pattern` take their member's shape, if they have as many elements. The order stays row-major.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("0", &tensor![[[1.0, 2.0]]]).save_safetensors(&path)?;
    /// let mut model = [Param::new(tensor![0.0, 0.0])];
    /// let options = LoadOptions::new().reshape("0");
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(model[0].to_vec::<f32>()?, [1.0, 2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reshape(mut self, pattern: &str) -> LoadOptions {
        self.reshaped.push(pattern.to_owned());
        self
    }

    /// Lets the file lack members like `pattern`, which then keep their values. Those that it has are loaded.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("0", &tensor![2.0]).save_safetensors(&path)?;
    /// let mut model = [0, 1].map(|_| Param::new(tensor![1.0]));
    /// let (weights, options) = (Weights::open(&path)?, LoadOptions::new().allow_missing("*"));
    /// assert_eq!(weights.missing_members(&model, &options)?, ["1"]);
    /// weights.load_into_with(&mut model, options)?;
    /// assert_eq!((model[0].item::<f32>()?, model[1].item::<f32>()?), (2.0, 1.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn allow_missing(mut self, pattern: &str) -> LoadOptions {
        self.optional.push(pattern.to_owned());
        self
    }

    /// Lets the file lack the frozen parameters and the quantized weights, as one from [`Writer::trainable`] does. See
    /// there for an example.
    ///
    /// [`Writer::trainable`]: crate::io::Writer::trainable
    pub fn trainable_only(self) -> LoadOptions {
        LoadOptions { trainable_only: true, ..self }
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

    /// Quantizes the weights of layers as they are read, so that their floats are never all in memory.
    ///
    /// `choose` is given the name and the shape of each weight that would otherwise be loaded as floats, and `None`
    /// leaves it so. A weight that is quantized in the file stays as it is.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Linear, prelude::*, quantized::Choice};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// let mut model = [64, 5].map(|inputs| Linear::new(Dyn(inputs), Dyn(3), &mut Rng::new(0), &Cpu));
    /// Writer::new().module(&model).save_safetensors(&path)?;
    /// let choice = |columns| Scheme::Q8_0.fits(columns).then(|| Choice::from(Scheme::Q8_0));
    /// let options = LoadOptions::new().quantize(move |_, shape| choice(shape[1]));
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(model.map(|layer| layer.weight.quantized().is_some()), [true, false]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn quantize(self, choose: impl Fn(&str, &[usize]) -> Option<Choice> + Send + Sync + 'static) -> LoadOptions {
        LoadOptions { chooser: Some(Callback(Arc::new(choose))), ..self }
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

    /// Calls `callback` with the bytes read so far and the bytes in all, at the start and after each tensor.
    ///
    /// ```
    /// # use dimwise::{io::{LoadOptions, Weights, Writer}, nn::Param, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// Writer::new().tensor("0", &tensor![1.0, 2.0]).save_safetensors(&path)?;
    /// let mut model = [Param::new(tensor![0.0, 0.0])];
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let options = LoadOptions::new().on_progress(move |done, total| sender.send((done, total)).unwrap());
    /// Weights::open(&path)?.load_into_with(&mut model, options)?;
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), [(0, 8), (8, 8)]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_progress(self, callback: impl Fn(u64, u64) + Send + Sync + 'static) -> LoadOptions {
        LoadOptions { progress: Some(Callback(Arc::new(callback))), ..self }
    }

    pub(in crate::io) fn leaving_out(self, left_out: BTreeSet<String>) -> LoadOptions {
        LoadOptions { left_out, ..self }
    }

    fn with(mut self, rule: Rule) -> LoadOptions {
        self.rules.push(rule);
        self
    }

    /// Whether `key` is like one of `patterns`.
    pub(super) fn lists(&self, patterns: &[String], key: &str) -> bool {
        patterns.iter().any(|pattern| self.optional_prefixes.capture(pattern, key).is_some())
    }

    pub(super) fn is_under_prefix(&self, key: &str) -> bool {
        self.prefix.is_empty() || self.optional_prefixes.capture(&key_of(&self.prefix, "*"), key).is_some()
    }
}

fn owned(patterns: &[&str]) -> Vec<String> {
    patterns.iter().map(|&pattern| pattern.to_owned()).collect()
}
