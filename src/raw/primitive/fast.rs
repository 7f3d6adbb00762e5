//! Offering a whole operation to the device.

use super::{Outputs, offer};
use crate::{
    backend::{FastForm, Input, Kernel},
    base::Result,
    raw::{
        DynTensor,
        tape::{Op, Recording},
    },
};
use smallvec::SmallVec;

/// What a fast form means, written with recorded ops. It is given the form's own operands.
pub(crate) type FastComposite = fn(&FastForm, &[Option<&DynTensor>]) -> Result<DynTensor>;

/// Runs `form` on the device if that accepts it, and otherwise runs `composite`.
///
/// The caller has checked that the operands are as [`FastForm`] describes. The first is always present.
pub(crate) fn fast(form: FastForm, inputs: &[Option<&DynTensor>], composite: FastComposite) -> Result<DynTensor> {
    let present = || inputs.iter().flatten();
    let Some(first) = present().next().filter(|_| present().all(|input| input.numel() > 0 && input.fault().is_none()))
    else {
        return composite(&form, inputs);
    };
    present().try_for_each(|input| input.require_device_of(first))?;
    let recording = Recording::of(inputs.iter().copied());
    let (mut arrays, mut outputs) = (SmallVec::<[_; 4]>::new(), Outputs::new());
    inputs.iter().for_each(|input| arrays.push(Input::from(input.map(DynTensor::array))));
    let kernel = Kernel::Fast { form, saves: recording.is_some() };
    if !offer(first.device(), &kernel, &arrays, &mut outputs)? || outputs[0].buffer.fault().is_some() {
        // If a fault recurs, the composite gives a result of the right shape that carries it.
        outputs.clear();
        return composite(&form, inputs);
    }

    let mut result = DynTensor::new(outputs.remove(0), first.device().clone());
    if let Some(recording) = recording {
        let op = match (form, inputs) {
            // Its rule reads only the result, so the scores need not be kept.
            (FastForm::Softmax { log }, _) => Op::Softmax { log, result: result.array().clone() },
            // Turning back needs only the tables.
            (FastForm::Rope(rotation), &[_, Some(cos), Some(sin)]) if !recording.tracks(1) && !recording.tracks(2) => {
                Op::Rope { rotation, composite, tables: [cos.clone(), sin.clone()] }
            }
            _ => {
                let mut saved = Vec::with_capacity(outputs.len() + usize::from(form.saves_result()));
                if form.saves_result() {
                    saved.push(result.array().clone());
                }
                saved.extend(outputs.drain(..));
                Op::Fast { form, composite, inputs: inputs.iter().map(|input| input.cloned()).collect(), saved }
            }
        };
        recording.finish(op, std::slice::from_mut(&mut result));
    }
    Ok(result)
}
