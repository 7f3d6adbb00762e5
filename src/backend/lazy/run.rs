//! Giving a plan's kernels to the inner device.
//!
//! A value that is kept shares its buffer with its [`super::value::Value`]. So a buffer that nothing shares, at the
//! last kernel that reads it, is free to be written over.

use super::{
    LazyStats,
    call::{Call, Operand, Output, ValueId, View},
    graph::Work,
    plan::Planned,
    value::Contents,
};
use crate::{
    backend::{Array, Backend, Buffer, Input, Kernel, Map},
    base::{DType, Error, ErrorKind, Layout, Result},
    ir::composite,
};
use std::sync::Arc;

struct Run<'a> {
    inner: &'a dyn Backend,
    stats: &'a mut LazyStats,
    work: &'a Work,
    /// For each value, its contents from when it is made until its last use.
    slots: Vec<Option<Contents>>,
}

/// Runs `plan`. A failure stops nothing: it becomes the contents of every value that depends on it.
pub(super) fn run(inner: &dyn Backend, plan: &[Planned], work: &Work, stats: &mut LazyStats) {
    let values = work.graph.values.iter().zip(&work.kept);
    let slots = values.map(|(value, &kept)| if kept { value.contents().clone() } else { value.contents().take() });
    let mut run = Run { inner, stats, work, slots: slots.collect() };
    for Planned { call, members, dying } in plan {
        if run.failure_before(call).is_some() {
            // Merged calls need not all depend on the failure.
            members.iter().for_each(|&member| run.call(&work.graph.calls[member], &[member], &[]));
        } else {
            run.call(call, members, dying);
        }
        dying.iter().for_each(|&value| run.slots[value] = None);
    }
}

impl Run<'_> {
    fn failure_before(&self, call: &Call) -> Option<Error> {
        call.reads().find_map(|value| match &self.slots[value] {
            Some(contents) => contents.as_ref().err().cloned(),
            None => Some(interrupted()),
        })
    }

    fn call(&mut self, call: &Call, members: &[usize], dying: &[ValueId]) {
        let outcome = match self.failure_before(call) {
            Some(failure) => Err(failure),
            None => self.launch(call, members, dying).map_err(|error| found_late(error, &call.kernel)),
        };
        for (position, value) in call.writes().enumerate() {
            let contents = outcome.as_ref().map(|buffers| buffers[position].clone()).map_err(Error::clone);
            if self.work.kept[value] {
                *self.work.graph.values[value].contents() = Some(contents.clone());
            }
            self.slots[value] = Some(contents);
        }
    }

    fn launch(&mut self, call: &Call, members: &[usize], dying: &[ValueId]) -> Result<Vec<Arc<dyn Buffer>>> {
        self.stats.kernels_run += 1;
        // For each operand, the output whose buffer holds it.
        let mut in_place = vec![None; call.inputs.len()];
        let mut outputs = Vec::new();
        for (position, output) in call.outputs.iter().enumerate() {
            let (buffer, holds) = self.buffer_for(call, output, dying)?;
            for (operand, place) in in_place.iter_mut().enumerate() {
                if holds.is_some_and(|value| lies_in(call, operand, value, output)) {
                    *place = Some(position);
                }
            }
            outputs.push(Array { buffer, layout: output.view.layout.clone(), dtype: output.view.dtype });
        }

        let apart = call.inputs.iter().zip(&in_place).map(|(input, place)| input.view().filter(|_| place.is_none()));
        let arrays: Vec<Option<Array>> = apart.map(|view| view.map(|view| self.array(view))).collect();
        let mut scalars = self.work.graph.scalars_of(members);
        let input = |operand: usize| match (&call.inputs[operand], &arrays[operand], in_place[operand]) {
            (_, _, Some(output)) => Input::Output(output),
            (_, Some(array), _) => Input::Array(array),
            (Operand::Iota(layout), ..) => Input::Iota(layout),
            (Operand::Absent, ..) => Input::Absent,
            _ => Input::Scalar(scalars.next().expect("a number is recorded for each scalar operand")),
        };
        let inputs: Vec<Input> = (0..call.inputs.len()).map(input).collect();
        self.inner.run(&call.kernel, &inputs, &mut Vec::from_iter(&mut outputs))?;
        Ok(outputs.into_iter().map(|output| output.buffer).collect())
    }

    fn array(&self, view: &View) -> Array {
        let Some(Ok(buffer)) = &self.slots[view.value] else {
            unreachable!("a call runs only if its operands are there")
        };
        Array { buffer: buffer.clone(), layout: view.layout.clone(), dtype: view.dtype }
    }

    /// Memory for an output, and the value that it starts as.
    fn buffer_for(
        &mut self,
        call: &Call,
        output: &Output,
        dying: &[ValueId],
    ) -> Result<(Arc<dyn Buffer>, Option<ValueId>)> {
        let spare = dying.iter().filter(|_| output.earlier.is_none());
        let spare = spare.filter(|&&value| (0..call.inputs.len()).any(|operand| lies_in(call, operand, value, output)));
        for &value in output.earlier.iter().filter(|earlier| dying.contains(earlier)).chain(spare) {
            let is_free = |contents: &mut Contents| {
                contents
                    .as_mut()
                    .is_ok_and(|buffer| buffer.byte_len() == output.bytes && Arc::get_mut(buffer).is_some())
            };
            if is_read_only_in_place(call, value, output)
                && let Some(Ok(buffer)) = self.slots[value].take_if(is_free)
            {
                return Ok((buffer, Some(value)));
            }
        }
        let Some(earlier) = output.earlier else { return Ok((self.allocate(output.bytes)?, None)) };
        let dtype = output.view.dtype;
        let whole = View { value: earlier, layout: Layout::contiguous(&[output.bytes / dtype.size_in_bytes()]), dtype };
        let source = self.array(&whole);
        self.stats.copies += 1;
        let mut copy = Array { buffer: self.allocate(output.bytes)?, layout: whole.layout, dtype };
        copy_into(self.inner, &source, &mut copy)?;
        Ok((copy.buffer, Some(earlier)))
    }

    fn allocate(&mut self, bytes: usize) -> Contents {
        self.stats.buffers_allocated += 1;
        self.inner.alloc(bytes)
    }
}

pub(super) fn copy_into(inner: &dyn Backend, source: &Array, target: &mut Array) -> Result<()> {
    let program = composite!(Float Int Bool, |a| a).program(source.dtype.class());
    let precision = if source.dtype == DType::F64 { DType::F64 } else { DType::F32 };
    let map = Map { program, inputs: &[Input::Array(source)], precision };
    inner.run(&Kernel::Map(map.code()), map.inputs, &mut [target])
}

/// Whether this operand is `value`, with each element just where `output` will write its own.
fn lies_in(call: &Call, operand: usize, value: ValueId, output: &Output) -> bool {
    let Some(view) = call.inputs[operand].view().filter(|view| view.value == value) else { return false };
    let target = &output.view.layout;
    call.kernel.reads_in_place(operand)
        && view.dtype == output.view.dtype
        && view.layout.expanded(&target.shape) == target.expanded(&target.shape)
}

/// Whether the call would still see all that it needs of `value` if `output` took over its buffer.
fn is_read_only_in_place(call: &Call, value: ValueId, output: &Output) -> bool {
    let in_place = (0..call.inputs.len()).filter(|&operand| lies_in(call, operand, value, output)).count();
    call.reads().filter(|&read| read == value).count() == in_place + usize::from(output.earlier == Some(value))
}

/// The read that reports an error is far from the op that caused it, so the message says what kind of op that was.
fn found_late(error: Error, kernel: &Kernel) -> Error {
    match error.kind() {
        ErrorKind::Fault => error,
        kind => Error::new(kind, format!("an earlier {} failed when it ran: {error}", kernel.name())),
    }
}

/// What a value holds if its call was taken from the stream and never finished.
pub(super) fn interrupted() -> Error {
    Error::new(ErrorKind::Fault, "a panic interrupted the evaluation that this tensor depends on")
}
