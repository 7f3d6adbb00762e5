//! The short way for an elementwise op with nothing to promote, broadcast, record or transform.
//!
//! Working those out would take a small op much longer than its arithmetic does.

use super::map::{execute, input_of, take_as_output};
use crate::{
    backend::{AnyDevice, Array, Input, Map},
    base::{Class, DType, Result},
    ir::{Composite, Program},
    raw::{DynTensor, Operand, anomaly, operand::Value, profile},
};
use std::sync::Arc;

/// The result, if each operand is a number or an untracked contiguous tensor, and all those tensors and the result are
/// alike in shape, precision and device.
#[inline]
pub(super) fn map_alike<const N: usize>(
    op: &'static Composite,
    operands: &mut [Operand; N],
) -> Option<Result<DynTensor>> {
    let (mut inputs, mut first, mut has_owned) = ([Input::Output(0); N], None::<&DynTensor>, false);
    for (input, operand) in inputs.iter_mut().zip(&*operands) {
        let tensor = match &operand.0 {
            Value::Borrowed(tensor) => *tensor,
            Value::Owned(tensor) => {
                has_owned = true;
                tensor
            }
            Value::Scalar(_) => continue,
            _ => return None,
        };
        if tensor.origin().is_some() || tensor.layer().is_some() || first.is_some_and(|first| !is_like(tensor, first)) {
            return None;
        }
        (*input, first) = (Input::Array(tensor.array()), first.or(Some(tensor)));
    }
    let first = first?;
    let (dtype, class) = (first.dtype(), first.class());
    let len = first.layout().contiguous_len().filter(|&len| len > 0)?;
    let program = op.program_within(class)?;
    let precision = if class == Class::Float { dtype.accumulator() } else { DType::F64 };
    if has_owned {
        return run_reusing(program, operands, precision, len);
    }
    for (input, operand) in inputs.iter_mut().zip(&*operands) {
        if let Value::Scalar(value) = operand.0 {
            *input = Input::Scalar(value.coerce(class)?);
        }
    }
    run_fresh(&Map { program, inputs: &inputs, precision }, len, first)
}

/// Runs into an owned operand, if one can be taken.
#[inline(never)]
fn run_reusing<const N: usize>(
    program: &Arc<Program>,
    operands: &mut [Operand; N],
    precision: DType,
    len: usize,
) -> Option<Result<DynTensor>> {
    for (operand, &class) in operands.iter_mut().zip(&program.inputs) {
        if let Value::Scalar(value) = &mut operand.0 {
            *value = value.coerce(class)?;
        }
    }
    let reused = operands.iter_mut().find_map(|operand| take_as_output(operand, 0));
    let map = Map { program, inputs: &operands.each_ref().map(input_of), precision };
    let Some(mut result) = reused else { return run_fresh(&map, len, operands.iter().find_map(Operand::tensor)?) };
    let inner = result.inner_mut();
    Some(run(&map, len, &inner.device, &mut inner.array).map(|()| result))
}

#[inline(always)]
fn is_like(tensor: &DynTensor, other: &DynTensor) -> bool {
    tensor.dtype() == other.dtype() && tensor.device() == other.device() && tensor.layout().is_shifted(other.layout())
}

/// Runs into a new tensor like `model`. Without the memory for one it gives `None`, and the long way reports that.
#[inline(always)]
fn run_fresh(map: &Map, len: usize, model: &DynTensor) -> Option<Result<DynTensor>> {
    let buffer = model.device().backend().alloc(len.checked_mul(model.dtype().size_in_bytes())?).ok()?;
    let mut result = model.scalar_like(buffer);
    let inner = result.unshared_inner()?;
    // The axes are written where they stay, since moving values that have just been stored stalls the processor.
    let mut row_major = len as isize;
    for (size, stride) in model.layout().axes() {
        // The model's stride along an axis of size 1 may be anything.
        row_major = if size == 1 { row_major } else { stride };
        inner.array.layout.push_axis(size, row_major);
    }
    Some(run(map, len, &inner.device, &mut inner.array).map(|()| result))
}

#[inline(always)]
fn run(map: &Map, len: usize, device: &AnyDevice, output: &mut Array) -> Result<()> {
    let is_observed = anomaly::is_watching() || profile::is_profiling();
    if !is_observed && device.backend().map_flat(map, len, output) {
        return Ok(());
    }
    execute(*map, device, &mut [output])
}
