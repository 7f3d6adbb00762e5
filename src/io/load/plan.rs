//! A load in three steps: the keys are matched, all the values are read, and only then does the module change.

use super::recipe::{Maker, Recipe};
use super::rules::{Offer, Rewriter, Rule};
use super::target::{Held, Target};
use super::{LoadOptions, callback::Progress, source::Source, weight::WeightSource};
use crate::io::error::{Cause, cannot_read, explained, quoted};
use crate::io::{Weights, frozen::frozen_in, stored};
use crate::nn::Module;
use crate::{Cpu, DType, DynTensor, Error, ErrorKind, Result, quantized::DynQuantized, sorting::inserted};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// Old values of more bytes than this go back to the system, and do not wait in the pool.
const MOST_BYTES_POOLED: usize = 16 << 20;

/// A file whose keys and shapes fit a module, by the members' names.
pub(in crate::io) struct Plan<'a> {
    weights: &'a Weights,
    unread: BTreeMap<String, Unread>,
    staged: Staged,
    progress: Option<Progress>,
}

/// What a member is to be filled from.
struct Unread {
    /// What messages call it.
    label: String,
    recipe: Rc<Recipe>,
    form: Form,
}

enum Form {
    Plain(Source),
    Quantized(Box<WeightSource>),
}

impl Unread {
    fn byte_len(&self) -> u64 {
        match &self.form {
            Form::Plain(source) => source.byte_len(),
            Form::Quantized(source) => source.byte_len,
        }
    }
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
    /// Notes why what `label` names cannot be loaded. A lack of memory is no fault of the file's, and ends the load.
    fn unless<T>(&mut self, label: &str, outcome: Result<T, Cause>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(cause) if cause.downcast_ref().is_some_and(|error: &Error| error.kind() == ErrorKind::Fault) => {
                return Err(explained(label.trim_end_matches(','), cause));
            }
            Err(cause) => self.0.push(format!("{label} does not fit: {cause}")),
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

/// What the file offers once the rules have been applied, by key less any optional prefix.
type Offers = BTreeMap<String, Vec<Offer>>;

fn offers(weights: &Weights, targets: &[Target], options: &LoadOptions, faults: &mut Faults) -> Result<Offers> {
    let prefixes = &options.optional_prefixes;
    let shapes = targets
        .iter()
        .map(|it| (prefixes.stripped(&it.key), it.current().map_or_else(DynQuantized::shape, DynTensor::shape)));
    let rewriter = Rewriter { weights, prefixes, shapes: inserted(shapes) };
    let mut offers = rewriter.stored();
    for rule in &options.rules {
        rule.check().map_err(|cause| Error::new(ErrorKind::Value, cause.to_string()))?;
        if let Some((pattern, changed)) = rule.unseen_if_missed()
            && !offers.iter().any(|offer| prefixes.capture(pattern, &offer.name).is_some())
        {
            faults.0.push(format!("{} is to be {changed}, but no key is like that", quoted(pattern)));
        }
        offers = rewriter.applied(rule, offers).map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))?;
    }
    let mut by_key = Offers::new();
    offers
        .into_iter()
        .for_each(|offer| by_key.entry(prefixes.stripped(&offer.name).to_owned()).or_default().push(offer));
    Ok(by_key)
}

pub(super) fn missing_members(weights: &Weights, module: &dyn Module, options: &LoadOptions) -> Result<Vec<String>> {
    let targets = Target::all_in(module, options);
    let offers = offers(weights, &targets, options, &mut Faults::default());
    let offers = offers.map_err(|cause| cannot_read(weights.path(), cause))?;
    let is_missing = |target: &Target| !offers.contains_key(options.optional_prefixes.stripped(&target.key));
    Ok(targets.into_iter().filter(is_missing).map(|target| target.name).collect())
}

/// Whether one of `patterns` has this offer, by its new name or by its keys in the file.
fn is_listed(weights: &Weights, offer: &Offer, patterns: &[String], options: &LoadOptions) -> bool {
    let lists = |key: &str| options.lists(patterns, key);
    let by_values = matches!(&*offer.recipe, Recipe::Quantized(key) if lists(&weights.part_keys(key)[0]));
    by_values || lists(&offer.name) || offer.recipe.keys().into_iter().all(lists)
}

impl<'a> Plan<'a> {
    pub fn new(weights: &'a Weights, module: &dyn Module, options: &LoadOptions) -> Result<Plan<'a>> {
        weights.check_quantized_version().map_err(|cause| cannot_read(weights.path(), cause))?;
        let progress = options.progress.clone();
        let mut plan = Plan { weights, unread: BTreeMap::new(), staged: Staged::default(), progress };
        Faults::during(weights, |faults| plan.match_keys(module, options, faults))?;
        Ok(plan)
    }

    fn match_keys(&mut self, module: &dyn Module, options: &LoadOptions, faults: &mut Faults) -> Result<()> {
        let targets = Target::all_in(module, options);
        let (mut offers, mut seen) = (offers(self.weights, &targets, options, faults)?, BTreeSet::new());
        let frozen: BTreeSet<String> = inserted(frozen_in(module).map(|(name, _)| name));
        let weights = self.weights;
        let is_listed = |offer: &Offer, patterns: &[String]| is_listed(weights, offer, patterns, options);
        let may_lack = |target: &Target| {
            let is_left_out = options.left_out.contains(&target.name);
            let is_frozen = options.trainable_only && frozen.contains(&target.name);
            is_left_out || is_frozen || options.lists(&options.optional, &target.key)
        };
        for target in &targets {
            let key = options.optional_prefixes.stripped(&target.key);
            let found = offers.remove(key).unwrap_or_default();
            let kept: Vec<_> = found.iter().filter(|offer| !is_listed(offer, &options.skipped)).collect();
            if options.lists(&options.skipped, &target.key) || (kept.is_empty() && !found.is_empty()) {
                continue;
            }
            match kept[..] {
                _ if !seen.insert(key) => {
                    faults.0.push(format!("the module has two members called {}", quoted(&target.key)));
                }
                [] if target.is_batch_counter() => self.start_counter(target)?,
                [] if may_lack(target) => {}
                [] => faults.0.push(self.missing(target, options)),
                [offer] => self.take(offer, target, options, faults)?,
                [first, second, ..] => {
                    let [first, second] = [first, second].map(|offer| quoted(offer.recipe.keys()[0]));
                    let name = quoted(&target.key);
                    faults.0.push(format!("{second} is unexpected: it and {first} would both be loaded into {name}"));
                }
            }
        }
        for offer in offers.values().flatten().filter(|offer| options.is_under_prefix(&offer.name)) {
            if !is_listed(offer, &options.skipped) && !is_listed(offer, &options.ignored) {
                let shape = self.weights.shape(offer.recipe.keys()[0]).map(stored::shape_text);
                let shape = shape.map(|shape| format!(": the file has it as {shape}")).unwrap_or_default();
                faults.0.push(format!("{} is unexpected{shape}", offer.recipe.label(&offer.name)));
            }
        }
        Ok(())
    }

    fn take(&mut self, offer: &Offer, target: &Target, options: &LoadOptions, faults: &mut Faults) -> Result<()> {
        let (weights, recipe, label) = (self.weights, &offer.recipe, offer.recipe.label(&target.key));
        let form = || -> Result<_, Cause> {
            let may_reshape = is_listed(weights, offer, &options.reshaped, options);
            if let Held::Weight(current) = target.held {
                let choose = || (options.chooser.as_ref()?.0)(&target.name, current.shape());
                if let Some(source) = WeightSource::new(weights, recipe, current, may_reshape, &choose)? {
                    return Ok(Form::Quantized(Box::new(source)));
                }
            }
            let advice = "the module has it quantized, and the file does not. Load the weights first and then quantize \
                          them, or load with `LoadOptions::quantize`";
            let (current, blank) = (target.current().map_err(|_| advice)?, recipe.blank(weights)?);
            let source = Source::new(recipe.clone(), &blank, current, may_reshape)?;
            Ok(Form::Plain(source.keeping_dtype(options.keep_dtype)))
        };
        let form = faults.unless(&label, form())?;
        self.unread.extend(form.map(|form| (target.name.clone(), Unread { label, recipe: recipe.clone(), form })));
        Ok(())
    }

    /// A counter that has no value, as in a model from `Meta`, starts at zero.
    fn start_counter(&mut self, target: &Target) -> Result<()> {
        if let Some(empty) = target.current().ok().filter(|current| current.eval().is_err()) {
            let count = DynTensor::zeros(&[], DType::I64, empty.device())?;
            count.eval()?;
            self.staged.tensors.insert(target.name.clone(), count);
        }
        Ok(())
    }

    fn missing(&self, target: &Target, options: &LoadOptions) -> String {
        let undo = |name: String, rule: &Rule| rule.undone(&name, &options.optional_prefixes).unwrap_or(name);
        let origin = options.rules.iter().rev().fold(target.key.clone(), undo);
        let is_news = origin != target.key && !self.weights.contains(&origin);
        let also = if is_news { format!(", and so is {}", quoted(&origin)) } else { String::new() };
        let shape = target.current().map_or_else(|it| it.shape_text().to_string(), |it| it.shape_text().to_string());
        format!("{} is missing{also}: the module has it as {shape}", quoted(&target.key))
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
        let Plan { weights, mut unread, mut staged, progress } = self;
        for (name, buffer) in module.buffers().into_iter().filter(|(_, buffer)| buffer.is_saved()) {
            if let Some(Unread { form: Form::Plain(source), .. }) = unread.get_mut(&name) {
                source.wanted = buffer.kept_as(source.wanted);
            }
        }
        // The parts of one stored tensor come together, so that it is read once and soon freed.
        let mut by_origin = BTreeMap::<_, Vec<_>>::new();
        unread.iter().for_each(|entry| by_origin.entry(entry.1.recipe.keys()[0]).or_default().push(entry));
        let (mut done, total) = (0_u64, unread.values().map(Unread::byte_len).fold(0, u64::saturating_add));
        let report = |done| progress.iter().for_each(|callback| (callback.0)(done, total));
        report(done);
        Faults::during(weights, |faults| {
            for sources in by_origin.into_values() {
                let (mut maker, mut tracer) = (Maker::new(weights, &Cpu), Maker::tracing(weights, &Cpu));
                for (name, unread) in sources {
                    match &unread.form {
                        Form::Plain(source) => {
                            let values = faults.unless(&unread.label, source.read(&mut maker))?;
                            staged.tensors.extend(values.map(|values| (name.clone(), values)));
                        }
                        Form::Quantized(source) => {
                            let found = faults.unless(&unread.label, source.read(weights, &mut maker, &mut tracer))?;
                            staged.quantized.extend(found.map(|found| (name.clone(), found)));
                        }
                    }
                    done = done.saturating_add(unread.byte_len());
                    report(done);
                }
            }
            Ok(())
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
