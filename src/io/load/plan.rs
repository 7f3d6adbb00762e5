//! A load in three steps: the keys are matched, all the values are read, and only then does the module change.

use super::{LoadOptions, key_of, source::Source};
use crate::io::error::{Cause, cannot_read, explained, quoted};
use crate::io::{Weights, quantized::part_keys, stored, writer::saved_members};
use crate::nn::{Module, WeightForm};
use crate::{Cpu, DType, DynTensor, Error, ErrorKind, Result, quantized::DynQuantized};
use std::collections::{BTreeMap, BTreeSet};

/// Old values of more bytes than this go back to the system, and do not wait in the pool.
const MOST_BYTES_POOLED: usize = 16 << 20;

/// A file whose keys and shapes fit a module, by the members' names.
pub(in crate::io) struct Plan<'a> {
    weights: &'a Weights,
    unread: BTreeMap<String, Source<'a>>,
    staged: Staged,
}

/// New values as the module is to have them, by the members' names.
#[derive(Default)]
pub(in crate::io) struct Staged {
    tensors: BTreeMap<String, DynTensor>,
    quantized: BTreeMap<String, DynQuantized>,
}

/// The ways in which a file does not fit a module.
#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    /// Notes why `key` cannot be loaded. A lack of memory is no fault of the file's, and ends the load at once.
    fn unless<T>(&mut self, key: &str, outcome: Result<T, Cause>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(cause) if cause.downcast_ref().is_some_and(|error: &Error| error.kind() == ErrorKind::Fault) => {
                return Err(explained(quoted(key), cause));
            }
            Err(cause) => self.0.push(format!("{} does not fit: {cause}", quoted(key))),
        }
        Ok(None)
    }

    /// Runs one step of a load, and reports together all the faults that it notes.
    fn during(weights: &Weights, step: impl FnOnce(&mut Faults) -> Result<()>) -> Result<()> {
        let (mut faults, context) =
            (Faults::default(), format!("cannot load {} into the module", weights.path().display()));
        step(&mut faults).map_err(|cause| explained(&context, cause))?;
        if faults.0.is_empty() {
            return Ok(());
        }
        // If a file has changed, that is the one true cause.
        weights.require_unchanged()?;
        Err(Error::new(ErrorKind::Io, format!("{context}:\n  {}", faults.0.join("\n  "))))
    }
}

impl<'a> Plan<'a> {
    pub fn new(weights: &'a Weights, module: &dyn Module, options: &LoadOptions) -> Result<Plan<'a>> {
        weights.check_quantized_version().map_err(|cause| cannot_read(weights.path(), cause))?;
        let mut plan = Plan { weights, unread: BTreeMap::new(), staged: Staged::default() };
        Faults::during(weights, |faults| plan.match_keys(module, options, faults))?;
        Ok(plan)
    }

    fn match_keys(&mut self, module: &dyn Module, options: &LoadOptions, faults: &mut Faults) -> Result<()> {
        let (weights, mut wanted, mut settled) = (self.weights, BTreeSet::new(), BTreeSet::new());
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
                let found = faults.unless(&key, weights.quantized_for(&key, current))?;
                self.staged.quantized.extend(found.map(|found| (name, found)));
                if !settled.insert(key.clone()) {
                    faults.0.push(format!("the module has two members called {}", quoted(&key)));
                }
            }
        }
        for (name, current) in saved_members(module) {
            let key = key_of(&options.prefix, &name);
            if options.skips(&key) || settled.contains(&key) {
                continue;
            }
            if !wanted.insert(key.clone()) {
                faults.0.push(format!("the module has two members called {}", quoted(&key)));
            } else if weights.contains(&key) {
                let stored = weights.stored(&key).map_err(Cause::from);
                let source = stored.and_then(|stored| Source::new(&key, stored, &current, options.keep_dtype));
                self.unread.extend(faults.unless(&key, source)?.map(|source| (name, source)));
            } else if !is_batch_counter(&name, &current) {
                faults.0.push(format!("{} is missing: the module has it as {}", quoted(&key), current.shape_text()));
            } else if current.eval().is_err() {
                let count = DynTensor::zeros(&[], DType::I64, current.device())?;
                count.eval()?;
                self.staged.tensors.insert(name, count);
            }
        }
        for key in weights.names().filter(|&key| !wanted.contains(key) && !options.passes_over(key)) {
            let shape = weights.shape(key).map(|shape| format!(": the file has it as {}", stored::shape_text(shape)));
            faults.0.push(format!("{} is unexpected{}", quoted(key), shape.unwrap_or_default()));
        }
        Ok(())
    }

    /// Empties the members whose new values are still to be read.
    pub fn free_old_values(&self, module: &mut dyn Module) {
        let parameters = module.parameters_mut().into_iter();
        parameters.filter(|(name, _)| self.unread.contains_key(name)).for_each(|(_, param)| param.clear());
        let buffers = module.buffers().into_iter().filter(|(_, buffer)| buffer.is_saved());
        buffers.filter(|(name, _)| self.unread.contains_key(name)).for_each(|(_, buffer)| buffer.clear());
    }

    /// Does all that is left that can fail.
    pub fn read(self, module: &dyn Module) -> Result<Staged> {
        let Plan { weights, mut unread, mut staged } = self;
        for (name, buffer) in module.buffers().into_iter().filter(|(_, buffer)| buffer.is_saved()) {
            unread.entry(name).and_modify(|source| source.wanted = buffer.kept_as(source.wanted));
        }
        Faults::during(weights, |faults| {
            for (name, source) in unread {
                staged.tensors.extend(faults.unless(&source.key, source.read())?.map(|values| (name, values)));
            }
            staged.quantized.values().try_for_each(DynQuantized::eval)
        })?;
        Ok(staged)
    }
}

impl Staged {
    /// Changes the module that it was read for. This needs no file and no memory.
    pub fn apply(mut self, module: &mut dyn Module) -> Result<()> {
        let bytes: usize = self.tensors.values().map(stored::byte_len).sum();
        for (name, weight) in module.layer_weights_mut() {
            self.quantized.get(&name).map(|weights| weight.load_quantized(weights)).transpose()?;
        }
        for (name, param) in module.parameters_mut() {
            self.tensors.remove(&name).map(|values| param.load(values)).transpose()?;
        }
        for (name, buffer) in module.buffers().into_iter().filter(|(_, buffer)| buffer.is_saved()) {
            self.tensors.remove(&name).map(|values| buffer.load(values)).transpose()?;
        }
        if bytes > MOST_BYTES_POOLED || !self.quantized.is_empty() {
            Cpu::empty_pool();
        }
        Ok(())
    }
}

/// Batch norm's count of batches, which many published files lack. It affects no result, and PyTorch does without it.
fn is_batch_counter(name: &str, current: &DynTensor) -> bool {
    name.rsplit('.').next() == Some("num_batches_tracked") && current.dtype().is_int() && current.rank() == 0
}
