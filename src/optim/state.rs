//! An optimiser's state as named tensors, for checkpoints.

use super::optimizer::{Algorithm, MASTER, ParamState, Shared, in_charge};
use crate::{Cpu, DynTensor, Error, ErrorKind, Result, nn::Module};
use std::collections::BTreeMap;

const STEPS: &str = "step";

/// A model that is one bare parameter has the empty name, which adds no level.
pub(super) fn key(param: &str, slot: &str) -> String {
    if param.is_empty() { slot.to_owned() } else { format!("{param}.{slot}") }
}

pub(super) fn export(shared: &Shared, model: &dyn Module) -> Result<BTreeMap<String, DynTensor>> {
    let mut named = BTreeMap::new();
    let parameters = model.parameters();
    if let Some(name) = shared.states.stand_in(&parameters) {
        let message = format!(
            "`{name}` is a clone of a parameter that was trained, and the optimiser has no state for it. Pass the model \
             that was trained, or a copy made with `to`"
        );
        return Err(Error::new(ErrorKind::Value, message));
    }
    for (name, param) in parameters {
        let Some(state) = shared.states.get(param).filter(|state| state.steps > 0) else { continue };
        if let Some(stale) = state.tensors.values().find(|tensor| tensor.shape() != param.value().shape()) {
            let (now, then) = (param.value().shape_text(), stale.shape_text());
            let message = format!(
                "`{name}` is now {now}, but the optimiser's state for it is {then}. To start it afresh, replace it with \
                 `Param::new`"
            );
            return Err(Error::new(ErrorKind::Shape, message));
        }
        named.insert(key(&name, STEPS), DynTensor::from_slice(&[state.steps as i64], &[], &Cpu)?);
        named.extend(state.tensors.iter().map(|(slot, tensor)| (key(&name, slot), tensor.clone())));
    }
    Ok(named)
}

/// A state for each of the model's parameters.
pub(super) fn import(
    algorithm: &dyn Algorithm,
    model: &dyn Module,
    mut named: BTreeMap<String, DynTensor>,
) -> Result<Vec<ParamState>> {
    let (mut states, mut faults) = (Vec::new(), Vec::new());
    for (name, param) in model.parameters() {
        states.push(ParamState::default());
        let state = states.last_mut().expect("one was just added");
        // A parameter that has never had a gradient has no state.
        let Some(steps) = named.remove(&key(&name, STEPS)) else { continue };
        match steps.item::<i64>().map(u64::try_from) {
            Ok(Ok(steps)) => state.steps = steps,
            _ => faults.push(format!("`{}` is not a count", key(&name, STEPS))),
        }
        let value = param.value();
        for slot in in_charge(algorithm, &name, value).slots().into_iter().chain([MASTER]) {
            let key = key(&name, slot);
            match named.remove(&key) {
                Some(tensor) if tensor.shape() == value.shape() && tensor.dtype().is_float() => {
                    let moved = tensor.detach().to(value.device())?;
                    moved.eval()?;
                    state.tensors.insert(slot, moved);
                }
                Some(tensor) => {
                    faults.push(format!("`{key}` is {tensor:?}, but the parameter is {}", value.shape_text()))
                }
                None if slot == MASTER => {}
                None => faults.push(format!("`{key}` is missing")),
            }
        }
    }
    faults.extend(named.keys().map(|name| format!("`{name}` is unexpected")));
    if faults.is_empty() {
        return Ok(states);
    }
    Err(Error::new(ErrorKind::Value, format!("the state does not fit this model and optimiser: {}", faults.join("; "))))
}
