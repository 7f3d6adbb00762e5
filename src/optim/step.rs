//! One step of any of this crate's optimisers, which happens whole or not at all.
//!
//! All that can fail comes first, and changes no value. What is left is one pass over each parameter, in place.

use super::optimizer::{Algorithm, Direction, MASTER, ParamState, Update, in_charge};
use crate::{
    DType, DynTensor, Error, ErrorKind, FloatType, Result,
    autograd::Gradients,
    fused::Fused,
    nn::{AnyParam, Module},
    no_grad,
    sorting::sort_by_number,
};

/// The update of one parameter.
struct Job<'a> {
    name: String,
    param: &'a mut dyn AnyParam,
    /// The gradient, and then the direction once that is computed.
    inputs: Vec<DynTensor>,
    direction: Option<Direction>,
    /// Its slots, and then its master copy if it needs one.
    kept: Vec<&'static str>,
    rule: Fused,
}

pub(super) fn step(algorithm: &mut dyn Algorithm, model: &mut dyn Module, gradients: &Gradients) -> Result<()> {
    check_settings(algorithm)?;
    let mut jobs = Vec::new();
    for (name, param) in model.parameters_mut() {
        if let Some(gradient) = param.gradient_in(gradients).map_err(|error| about(&name, &error))? {
            param.value().require_shared(&gradient).map_err(|error| about(&name, &error))?;
            jobs.push(Job::new(algorithm, name, param, gradient)?);
        }
    }
    if jobs.is_empty() {
        let message = "step: none of the model's parameters has a gradient. They are all frozen, or the loss came from \
                       another model or a clone of this one.";
        return Err(Error::new(ErrorKind::Autograd, message));
    }
    DynTensor::eval_all(&Vec::from_iter(jobs.iter().map(|job| &job.inputs[0]))).map_err(|error| {
        Error::new(error.kind(), format!("step: the gradients failed, so nothing has changed: {error}"))
    })?;

    let states = &mut algorithm.shared_mut().states;
    states.forget_dropped();
    for job in &mut jobs {
        job.prepare(states.entry(job.param)).map_err(|error| about(&job.name, &error))?;
    }
    for job in &mut jobs {
        let state = states.entry(job.param);
        job.apply(state, Fused::update).map_err(|error| about(&job.name, &error))?;
        state.steps += 1;
        state.tensors.retain(|slot, _| job.kept.contains(slot));
    }
    // Left for later, an update could be merged with work that fails.
    DynTensor::eval_all(&Vec::from_iter(jobs.iter().map(|job| job.param.value())))
}

impl<'a> Job<'a> {
    fn new(algorithm: &dyn Algorithm, name: String, param: &'a mut dyn AnyParam, gradient: DynTensor) -> Result<Self> {
        let shared = algorithm.shared();
        let (lr_scale, weight_decay) = shared.settings_for(&name, param.value());
        let number = shared.states.get(param).map_or(0, |state| state.steps) + 1;
        let at = Update { lr: shared.lr * lr_scale, weight_decay, number };

        let algorithm = in_charge(algorithm, &name, param.value());
        let direction = algorithm.direction();

        let precision = FloatType::try_from(param.value().dtype())?;
        let is_half = param.value().dtype().size_in_bytes() < 4;
        let mut kept = algorithm.slots();
        let slots = kept.len();
        kept.extend(is_half.then_some(MASTER));
        // The operands are the weight, what is kept, and the inputs, which alone do not change.
        let rule = Fused::new(kept.len() + 2 + usize::from(direction.is_some()), |operands| {
            let (results, inputs) = operands.split_at(kept.len() + 1);
            let mut results = results.to_vec();
            let (weight, master) = (results[0], results[kept.len()]);
            // The master counts only while it still rounds to the weight, so new values from the user are not lost.
            let precise =
                if is_half { master.rounded_to(precision).eq(weight).if_else(master, weight) } else { weight };
            let mut own = [&results[1..=slots], &inputs[1..]].concat();
            results[0] = algorithm.rule(at, precise, inputs[0], &mut own);
            results[1..=slots].copy_from_slice(&own[..slots]);
            if is_half {
                results[kept.len()] = results[0];
            }
            results
        });
        Ok(Job { name, param, inputs: vec![gradient], direction, kept, rule })
    }

    /// Brings the state to the parameter's device and precision, and gets all that the update needs.
    fn prepare(&mut self, state: &mut ParamState) -> Result<()> {
        let weight = self.param.value();
        let dtype = if weight.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        for &slot in &self.kept {
            let tensor = match state.tensors.get(slot) {
                Some(tensor) if tensor.shape() == weight.shape() => {
                    if (tensor.dtype(), tensor.device()) == (dtype, weight.device()) {
                        continue;
                    }
                    tensor.to(weight.device())?.to_dtype(dtype)?
                }
                Some(tensor) if slot != MASTER && state.steps > 0 => {
                    let message = format!(
                        "it is now {}, but the optimiser's `{slot}` for it is {}. To start it afresh, replace it with \
                         `Param::new`",
                        weight.shape_text(),
                        tensor.shape_text()
                    );
                    return Err(Error::new(ErrorKind::Shape, message));
                }
                _ => DynTensor::zeros(weight.shape(), dtype, weight.device())?,
            };
            tensor.eval()?;
            state.tensors.insert(slot, tensor);
        }
        if let Some(direction) = &self.direction {
            let direction = no_grad(|| direction(&self.inputs[0], &state.tensors[self.kept[0]]))?;
            direction.eval()?;
            self.inputs.push(direction);
        }
        self.apply(state, Fused::reserve)
    }

    fn apply(&mut self, state: &mut ParamState, action: Action) -> Result<()> {
        let Job { param, inputs, kept, rule, .. } = self;
        let inputs = Vec::from_iter(inputs.iter().map(Into::into));
        param.overwrite(&mut |weight| {
            let mut tensors = Vec::from_iter(state.tensors.iter_mut().filter(|(slot, _)| kept.contains(slot)));
            sort_by_number(&mut tensors, |(slot, _)| kept.iter().take_while(|own| own != slot).count() as u64);
            let mut targets = vec![weight];
            targets.extend(tensors.into_iter().map(|(_, tensor)| tensor));
            action(rule, &mut targets, &inputs)
        })
    }
}

type Action = fn(&Fused, &mut [&mut DynTensor], &[crate::Operand]) -> Result<()>;

fn about(name: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("step: parameter `{name}`: {error}"))
}

fn check_settings(algorithm: &dyn Algorithm) -> Result<()> {
    let refuse = |cause: String| Err(Error::new(ErrorKind::Value, format!("step: {cause}")));
    let shared = algorithm.shared();
    let decays = shared.groups.iter().filter_map(|group| group.weight_decay).chain([shared.weight_decay]);
    let mut numbers = algorithm.numbers();
    numbers.push(("lr", shared.lr, f64::INFINITY));
    numbers.extend(decays.map(|decay| ("weight_decay", decay, f64::INFINITY)));
    numbers.extend(shared.groups.iter().map(|group| ("lr_scale", group.lr_scale, f64::INFINITY)));
    if let Some((name, value, bound)) = numbers.into_iter().find(|(_, value, bound)| !(0.0..*bound).contains(value)) {
        return refuse(format!("`{name}` is {value}, outside [0, {bound})"));
    }
    algorithm.conflict().map_or(Ok(()), |conflict| refuse(conflict.to_owned()))
}
