//! Calling a device. A fault does not stop an op: it marks the result, and reading that gives the error.

use crate::{
    backend::{AnyDevice, Array, Input, Kernel},
    base::{DType, ErrorKind, Layout, Result, ShapeText, error},
    raw::{Site, anomaly, profile},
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

/// The outputs of an optional kernel.
pub(crate) type Outputs = SmallVec<[Array; 3]>;

/// Whether the device accepts an optional kernel. If so it has run into new `outputs`, which carry any fault.
///
/// The caller lends an empty list, and lists here are pushed to, since moving or collecting them shows in a small op.
pub(crate) fn offer(device: &AnyDevice, kernel: &Kernel, inputs: &[Input], outputs: &mut Outputs) -> Result<bool> {
    let mut operands = SmallVec::<[_; 8]>::new();
    inputs.iter().for_each(|input| operands.push(input.outline()));
    let Some(outlines) = &device.backend().outline(kernel, &operands) else { return Ok(false) };
    outlines.iter().for_each(|outline| outputs.push(allocate(device, outline.layout.clone(), outline.dtype)));
    let mut targets = SmallVec::<[_; 3]>::new();
    outputs.iter_mut().for_each(|output| targets.push(output));
    launch(device, kernel, inputs, &mut targets)?;
    Ok(true)
}

/// Runs a kernel, unless there is nothing to compute or an operand has faulted.
#[inline]
pub(crate) fn launch(device: &AnyDevice, kernel: &Kernel, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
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
