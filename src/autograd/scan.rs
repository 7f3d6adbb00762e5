//! Running a step along an axis, with a state that is carried from each step to the next.

use super::{
    checkpoint::checkpoint,
    region::call_user,
    vmap::{Argument, item_count, vmap},
};
use crate::{
    base::{Error, Result},
    raw::{DynTensor, is_grad_enabled},
};

pub(crate) type StateAndOutputs = (Vec<DynTensor>, Vec<DynTensor>);

/// From the state and the inputs at one position.
pub(crate) type Step<'a> = dyn FnMut(Vec<DynTensor>, &[DynTensor]) -> Result<StateAndOutputs> + 'a;

/// Makes a step that repeats, from now on, what the scan's own step would do.
pub(crate) type Repeat = dyn Fn() -> Result<Box<Step<'static>>> + Send + Sync;

/// The last state, and each output with the steps along a new first axis.
pub(crate) fn scan(arguments: &[Argument], mut state: Vec<DynTensor>, step: &mut Step) -> Result<StateAndOutputs> {
    let count = item_count(arguments)?;
    if count == 0 {
        let outputs = vmap(arguments, |inputs| Ok(step(state.clone(), inputs)?.1)).map_err(|error| {
            let cause = "the axis is empty, so the step ran under `vmap` to learn the sizes of its outputs";
            Error::new(error.kind(), format!("{cause}, and failed: {error}"))
        })?;
        return Ok((state, outputs));
    }
    let mut rows = Vec::new();
    for position in 0..count {
        let at = |(input, axis): &Argument| match *axis {
            Some(axis) => input.viewed(move |layout| layout.select(axis, position)),
            None => input.clone(),
        };
        let (inputs, outputs) = (Vec::from_iter(arguments.iter().map(at)), &mut Vec::new());
        (state, *outputs) = call_user(is_grad_enabled(), || step(state, &inputs))?;
        rows.push(outputs.iter().map(|output| output.unsqueezed(0)).collect::<Result<Vec<_>>>()?);
    }
    Ok((state, joined(&rows)?))
}

/// As [`scan`], keeping only the state between segments. With `√n` steps in each, that is the least to hold at once.
pub(crate) fn scan_recomputed(
    arguments: &[Argument],
    mut state: Vec<DynTensor>,
    step: &mut Step,
    snapshot: &dyn Fn() -> Result<Box<Repeat>>,
) -> Result<StateAndOutputs> {
    let count = item_count(arguments)?;
    if count == 0 || !is_grad_enabled() {
        return scan(arguments, state, step);
    }
    let (length, mut rows) = (count.isqrt(), Vec::new());
    for start in (0..count).step_by(length) {
        let cut = |(input, axis): &Argument| {
            (axis.map_or_else(|| input.clone(), |axis| input.narrowed(axis, start, length.min(count - start))), *axis)
        };
        let segment = Vec::from_iter(arguments.iter().map(cut));
        let run = |segment: &[Argument], state: &[DynTensor], step: &mut Step| {
            scan(segment, state.to_vec(), step).map(|(state, outputs)| [state, outputs].concat())
        };
        let (kept_segment, kept_state, repeat) = (segment.clone(), state.clone(), snapshot()?);
        let again = Box::new(move || run(&kept_segment, &kept_state, &mut *repeat()?));
        let mut results = checkpoint(&mut || run(&segment, &state, step), again)?;
        rows.push(results.split_off(state.len()));
        state = results;
    }
    Ok((state, joined(&rows)?))
}

/// Each output's rows, end to end.
fn joined(rows: &[Vec<DynTensor>]) -> Result<Vec<DynTensor>> {
    (0..rows[0].len())
        .map(|output| DynTensor::joined(&Vec::from_iter(rows.iter().map(|row| &row[output])), 0))
        .collect()
}
