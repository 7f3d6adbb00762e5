//! Calling a device. A fault does not stop an op: it marks the result, and reading that gives the error.

use crate::{
    backend::{AnyDevice, Array, Backend},
    base::{DType, ErrorKind, Layout, Result, ShapeText, error},
    raw::{Site, anomaly, profile},
};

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

/// Makes the call, unless there is nothing to compute or an operand has faulted.
#[inline]
pub(crate) fn launch<'a>(
    device: &AnyDevice,
    inputs: impl IntoIterator<Item = &'a Array, IntoIter: Clone>,
    outputs: &mut [&mut Array],
    call: impl FnOnce(&dyn Backend, &mut [&mut Array]) -> Result<()>,
) -> Result<()> {
    let inputs = inputs.into_iter();
    profile::touched(inputs.clone());
    profile::touched(outputs.iter().map(|output| &**output));
    let inherited = inputs.clone().find_map(|input| input.buffer.fault().cloned());
    let fault = match inherited.or_else(|| outputs.iter().find_map(|output| output.buffer.fault().cloned())) {
        Some(fault) => fault,
        None if outputs[0].shape().contains(&0) => return Ok(()),
        None => match call(device.backend(), outputs) {
            Ok(()) if anomaly::is_watching() => {
                inputs.for_each(|input| anomaly::reads(input, device));
                anomaly::wrote(outputs.iter().map(|output| &**output), device);
                return Ok(());
            }
            Err(fault) if fault.kind() == ErrorKind::Fault => fault.in_op(Site::current().op),
            outcome => return outcome,
        },
    };
    for output in outputs {
        **output = Array::faulted(fault.clone(), output.layout.clone(), output.dtype);
    }
    Ok(())
}
