//! Forward mode: each op gives its results' tangents at once, and nothing is kept.

use super::{Layer, Level};
use crate::{
    base::Result,
    raw::{
        DynTensor, Operand, Primitive, Results, bind,
        tape::{Saved, Slot, Slots, Tangents, mask_of, push},
    },
};

/// Runs a call on operands of which some have tangents of `level`. A result that `is_recorded` keeps its layer even
/// without a tangent, since that has its place on the layer's tape.
pub(in crate::raw) fn with_tangents(
    primitive: &dyn Primitive,
    operands: &mut [Operand],
    level: &Level,
    is_recorded: bool,
) -> Result<Results> {
    let is_on = level.has_tangents_on();
    let given: Tangents = operands.iter_mut().map(|operand| operand.uncover(level)?.filter(|_| is_on)).collect();
    let moving = mask_of(given.iter().map(Option::is_some));
    let rule = (moving != 0).then(|| primitive.derivative(operands, moving)).flatten();
    let rule = rule.map(|(rule, needs)| (rule, needs, Saved::of_operands(needs, operands)));

    let results = bind(primitive, operands)?;
    let mut tangents = match rule {
        Some((rule, needs, saved)) => {
            let slots: Slots = results.iter().map(Slot::of).collect();
            push(&*rule, saved.with_results(needs, &results), given, &slots)?.into_iter()
        }
        None => Tangents::new().into_iter(),
    };
    let cover = |values: DynTensor| match tangents.next().flatten() {
        None if !(is_recorded && values.dtype().is_float()) => values,
        tangent => Layer { level: level.clone(), values, tangent }.covered(),
    };
    Ok(results.into_iter().map(cover).collect())
}

/// What `function` gives for `inputs`, each with its tangent unless that is zero.
///
/// A tangent that is given must be like its input in shape, precision and device.
pub(crate) fn push_forward<'a>(
    inputs: impl IntoIterator<Item = (&'a DynTensor, Option<&'a DynTensor>)>,
    function: impl FnOnce(&[DynTensor]) -> Result<Vec<DynTensor>>,
) -> Result<Vec<(DynTensor, Option<DynTensor>)>> {
    let level = Level::of_tangents();
    let enter = |(input, tangent): (&DynTensor, Option<&DynTensor>)| match tangent {
        Some(tangent) => level.entered(input, Some(&tangent.unchanged())),
        None => input.clone(),
    };
    let inputs = Vec::from_iter(inputs.into_iter().map(enter));
    level.run(|| function(&inputs))?.into_iter().map(|output| leave(&level, output)).collect()
}

fn leave(level: &Level, output: DynTensor) -> Result<(DynTensor, Option<DynTensor>)> {
    if let Some([re, im]) = output.pair() {
        let [(re, of_re), (im, of_im)] = [leave(level, re.clone())?, leave(level, im.clone())?];
        let or_zeros = |tangent: Option<DynTensor>| tangent.map_or_else(|| re.zeros_like(), Ok);
        let tangent = DynTensor::paired(or_zeros(of_re)?, or_zeros(of_im)?);
        return Ok((DynTensor::paired(re, im), Some(tangent)));
    }
    let mut output = Operand::from(output);
    let tangent = output.uncover(level).flatten();
    Ok((output.take(), tangent))
}
