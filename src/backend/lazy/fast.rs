//! Fast forms. One that the inner device outlines is recorded like any call, and any other is offered to it at once,
//! unless its composite can be fused.

use super::{
    call::{Call, Op},
    record::Argument,
    stream::Stream,
    value::Handle,
};
use crate::{
    backend::{Array, Backend, Buffer, FastBackward, FastForm, FastResult, Input, Outline},
    base::{DType, Layout, Result, error},
};
use std::{any::Any, sync::Arc};

/// All that the inner device saved for a backward pass, as one value, since only that device knows what it will be.
struct Saved(Vec<Array>);

impl Buffer for Saved {
    fn byte_len(&self) -> usize {
        0
    }
}

impl Saved {
    fn outline() -> Outline {
        Outline { layout: Layout::contiguous(&[0]), dtype: DType::U8 }
    }

    fn pack(arrays: Vec<Array>) -> Array {
        let Outline { layout, dtype } = Saved::outline();
        Array { buffer: Arc::new(Saved(arrays)), layout, dtype }
    }

    /// The arrays that `array` stands for: those that were packed in it, or else itself.
    fn unpack(array: &Array) -> &[Array] {
        (&*array.buffer as &dyn Any).downcast_ref::<Saved>().map_or(std::slice::from_ref(array), |saved| &saved.0)
    }
}

impl Stream {
    pub fn forward(
        &self,
        form: &FastForm,
        inputs: &[Option<&Array>],
        for_backward: bool,
    ) -> Option<Result<FastResult>> {
        let Some(outline) = self.inner().outline_fast(form, &outlines(inputs)) else {
            if form.is_elementwise() {
                return None;
            }
            let inputs = self.resolve_present(inputs)?;
            let result = self.inner().fast(form, &borrowed(&inputs), for_backward)?;
            self.count_kernel();
            return Some(result.map(|FastResult { output, saved }| FastResult {
                output: wrap(output),
                saved: saved.into_iter().map(wrap).collect(),
            }));
        };
        let results = [outline].into_iter().chain(for_backward.then(Saved::outline)).collect();
        let mut results = self.record_outlined(Op::Fast(*form), inputs, results);
        Some(Ok(FastResult { output: results.remove(0), saved: results }))
    }

    pub fn backward(&self, form: &FastForm, pass: FastBackward) -> Option<Result<Vec<Option<Array>>>> {
        let FastBackward { inputs, saved, gradient, wanted } = pass;
        let all: Vec<_> = inputs.iter().copied().chain([gradient].into_iter().chain(saved).map(Some)).collect();
        let outlined = self.inner().outline_fast_backward(form, &outlines(inputs), &Outline::of(gradient), wanted);
        let Some(results) = outlined else {
            let gradients = run_backward(self.inner(), form, &self.resolve_present(&all)?, inputs.len(), wanted)?;
            self.count_kernel();
            return Some(gradients.map(|gradients| gradients.into_iter().map(|array| array.map(wrap)).collect()));
        };
        let op = Op::FastBackward { form: *form, operands: inputs.len(), wanted: wanted.to_vec() };
        let mut results = self.record_outlined(op, &all, results).into_iter();
        Some(Ok(wanted.iter().map(|&wanted| if wanted { results.next() } else { None }).collect()))
    }

    fn record_outlined(&self, op: Op, inputs: &[Option<&Array>], results: Vec<Outline>) -> Vec<Array> {
        let unwritten = |Outline { layout, dtype }: Outline| {
            let bytes = layout.numel().saturating_mul(dtype.size_in_bytes());
            Array { buffer: Handle::unwritten(bytes), layout, dtype }
        };
        let mut results: Vec<Array> = results.into_iter().map(unwritten).collect();
        let arguments: Vec<Argument> = inputs.iter().map(|input| input.map(Input::Array)).collect();
        self.record(op, &arguments, &mut results.iter_mut().collect::<Vec<_>>());
        results
    }

    /// The operands on the inner device. If one has failed the form is declined, and its composite carries the failure.
    fn resolve_present(&self, inputs: &[Option<&Array>]) -> Option<Vec<Option<Array>>> {
        let mut present = self.resolve(&inputs.iter().flatten().copied().collect::<Vec<_>>()).ok()?.into_iter();
        Some(inputs.iter().map(|input| input.and_then(|_| present.next())).collect())
    }
}

/// Runs a recorded form on operands of the inner device, and gives an array for each of the call's outputs.
pub(super) fn run(inner: &dyn Backend, call: &Call, arrays: &[Option<Array>]) -> Result<Vec<Array>> {
    let declined = || error!(Device, "{inner} declined a form that it had outlined");
    match &call.op {
        Op::Fast(form) => {
            let for_backward = call.outputs.len() > 1;
            let FastResult { output, saved } =
                inner.fast(form, &borrowed(arrays), for_backward).ok_or_else(declined)??;
            Ok([output].into_iter().chain(for_backward.then(|| Saved::pack(saved))).collect())
        }
        Op::FastBackward { form, operands, wanted } => {
            let mut gradients = run_backward(inner, form, arrays, *operands, wanted).ok_or_else(declined)??;
            let wanted = (0..wanted.len()).filter(|&input| wanted[input]);
            wanted.map(|input| gradients.get_mut(input).and_then(Option::take).ok_or_else(declined)).collect()
        }
        other => unreachable!("{} is not a fast form", other.name()),
    }
}

/// `arrays` are in the order of [`Op::FastBackward`].
fn run_backward(
    inner: &dyn Backend,
    form: &FastForm,
    arrays: &[Option<Array>],
    operands: usize,
    wanted: &[bool],
) -> Option<Result<Vec<Option<Array>>>> {
    let saved: Vec<Array> = arrays[operands + 1..].iter().flatten().flat_map(Saved::unpack).cloned().collect();
    let (inputs, gradient) = (borrowed(&arrays[..operands]), arrays[operands].as_ref()?);
    inner.fast_backward(form, FastBackward { inputs: &inputs, saved: &saved, gradient, wanted })
}

fn outlines(inputs: &[Option<&Array>]) -> Vec<Option<Outline>> {
    inputs.iter().map(|input| input.map(Outline::of)).collect()
}

fn borrowed(arrays: &[Option<Array>]) -> Vec<Option<&Array>> {
    arrays.iter().map(Option::as_ref).collect()
}

/// An array of the inner device, as one of this device.
fn wrap(array: Array) -> Array {
    Array { buffer: Handle::ready(array.buffer), ..array }
}
