//! Calling a device. A fault does not stop an op: it marks the result, and reading that gives the error.

use super::{Results, one};
use crate::{
    backend::{AnyDevice, Array, Input, Kernel, Outline, Outlines},
    base::{DType, ErrorKind, Layout, Result, ShapeText, error},
    raw::{DynTensor, Site, anomaly, profile},
};
use smallvec::SmallVec;

/// Memory for a layout without gaps.
#[inline]
pub(crate) fn allocate(device: &AnyDevice, layout: Layout, dtype: DType) -> Array {
    let buffer = match layout.numel().checked_mul(dtype.size_in_bytes()) {
        Some(bytes) => device.backend().alloc(bytes),
        None => {
            Err(error!(Fault, "{dtype} of shape {} is too large for any memory", ShapeText::unnamed(&layout.shape)))
        }
    };
    match buffer {
        Ok(buffer) => Array { buffer, layout, dtype },
        Err(fault) => Array::faulted(fault.in_op(Site::current().op), layout, dtype),
    }
}

/// Runs an optional kernel. With `None` the device has declined it.
pub(super) fn offer(device: &AnyDevice, kernel: &Kernel, inputs: &[Input]) -> Result<Option<Results>> {
    outline(device, kernel, inputs).as_ref().map(|outputs| computed(device, kernel, inputs, outputs)).transpose()
}

/// How the outputs of an optional kernel lie, if the device accepts it. No memory is read.
///
/// Lists here are pushed to, since moving or collecting them shows in a small op.
#[inline]
pub(super) fn outline(device: &AnyDevice, kernel: &Kernel, inputs: &[Input]) -> Option<Outlines> {
    let mut operands = SmallVec::<[_; 8]>::new();
    inputs.iter().for_each(|input| operands.push(input.outline()));
    device.backend().outline(kernel, &operands)
}

/// Runs a kernel into new tensors.
pub(super) fn computed(device: &AnyDevice, kernel: &Kernel, inputs: &[Input], outputs: &[Outline]) -> Result<Results> {
    let (mut results, mut arrays) = (Results::new(), SmallVec::<[_; 3]>::new());
    for output in outputs {
        results.push(DynTensor::new(allocate(device, output.layout.clone(), output.dtype), device.clone()));
    }
    results.iter_mut().for_each(|result| arrays.push(&mut result.inner_mut().array));
    launch(device, kernel, inputs, &mut arrays)?;
    drop(arrays);
    Ok(results)
}

/// Runs a kernel into one new, contiguous tensor.
#[inline]
pub(super) fn computed_as(
    device: &AnyDevice,
    kernel: &Kernel,
    inputs: &[Input],
    shape: &[usize],
    dtype: DType,
) -> Result<Results> {
    let mut output = allocate(device, Layout::contiguous(shape), dtype);
    launch(device, kernel, inputs, &mut [&mut output])?;
    one(DynTensor::new(output, device.clone()))
}

/// Runs a kernel, unless there is nothing to compute or an operand has faulted.
#[inline]
pub(super) fn launch(device: &AnyDevice, kernel: &Kernel, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
    let arrays = || inputs.iter().filter_map(Input::array);
    profile::touched(arrays().chain(results(kernel, outputs)));
    let inherited = arrays().find_map(|input| input.buffer.fault().cloned());
    let fault = match inherited.or_else(|| outputs.iter().find_map(|output| output.buffer.fault().cloned())) {
        Some(fault) => fault,
        None if outputs[0].shape().contains(&0) => return Ok(()),
        None => match run(device, kernel, inputs, outputs) {
            Err(fault) if fault.kind() == ErrorKind::Fault => fault.in_op(Site::current().op),
            outcome => return outcome,
        },
    };
    for output in outputs {
        **output = Array::faulted(fault.clone(), output.layout.clone(), output.dtype);
    }
    Ok(())
}

#[inline]
fn run(device: &AnyDevice, kernel: &Kernel, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
    if anomaly::is_watching() {
        return run_watched(device, kernel, inputs, outputs);
    }
    device.backend().run(kernel, inputs, outputs)
}

#[cold]
fn run_watched(device: &AnyDevice, kernel: &Kernel, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
    for input in inputs {
        match *input {
            Input::Array(array) => anomaly::reads(array, device),
            Input::Output(output) => anomaly::reads(outputs[output], device),
            Input::Scalar(value) => anomaly::reads_number(value.to_f64()),
            Input::Iota(_) | Input::Absent => {}
        }
    }
    device.backend().run(kernel, inputs, outputs)?;
    anomaly::wrote(results(kernel, outputs), device);
    Ok(())
}

/// The outputs, less what a fast form saves. That is the device's own affair, and may hold infinities on purpose.
#[inline]
fn results<'a>(kernel: &Kernel, outputs: &'a [&mut Array]) -> impl Iterator<Item = &'a Array> {
    let count = if matches!(kernel, Kernel::Fast { .. }) { 1 } else { outputs.len() };
    outputs.iter().take(count).map(|output| &**output)
}
