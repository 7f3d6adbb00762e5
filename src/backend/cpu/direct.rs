//! Runs a program of one instruction on contiguous operands of its compute type, with no tiles.

use super::{
    map::in_parallel,
    program::{Instruction, Origin, Plan, Value, compute_type},
    raw::Place,
};
use crate::{
    backend::{Array, Input, Map},
    base::DType,
};
use dimwise_kernels::{
    parallel::{is_one_task, items_per_task},
    streaming::{Stores, fence},
};

/// Stands for an argument that the instruction does not take.
const UNUSED: Value = Value::Uniform(0);

/// Gives `None`, with nothing written, for any other program or operands.
pub(super) fn run(plan: &Plan, map: &Map, output: &mut Array, stores: Stores) -> Option<()> {
    let (instruction, len) = (plan.sole_instruction()?, output.layout.contiguous_len()?);
    let target = target_of(instruction, map, output, len)?;
    let (mut values, mut sizes) = ([UNUSED; 3], [0; 3]);
    for (arg, &(origin, class)) in plan.sole_operands.iter().enumerate() {
        let dtype = compute_type(class, map.precision);
        let fits = |array: &Array| array.dtype == dtype && array.layout.contiguous_len() == Some(len);
        (values[arg], sizes[arg]) = (value_of(origin, dtype, map, target, len, fits)?, dtype.size_in_bytes());
    }
    values.iter().find(|value| matches!(value, Value::Each(_)))?;

    let routine = instruction.routine(map.precision);
    in_parallel(plan.isa, len, items_per_task(len, plan.cost).next_multiple_of(64), |range| {
        let arg = |arg: usize| match values[arg] {
            Value::Each(address) => Value::Each(address.wrapping_add(range.start * sizes[arg])),
            uniform => uniform,
        };
        let target = target.at(range.start as isize).address;
        // SAFETY: each array has `len` elements of the routine's type, and this task alone has this range of them.
        // The output's buffer is shared with no operand but itself. The fence follows at once.
        unsafe { routine.run(&[arg(0), arg(1), arg(2)], target, range.len(), None, stores) };
        if stores == Stores::Streamed {
            fence();
        }
    });
    Some(())
}

/// As [`run`], for a job too small for threads, whose arrays are all known to be `len` consecutive elements.
#[inline]
pub(super) fn run_small(plan: &Plan, map: &Map, len: usize, output: &mut Array) -> Option<()> {
    let instruction = plan.sole_instruction().filter(|_| plan.is_of_one_kind && is_one_task(len, plan.cost))?;
    let target = target_of(instruction, map, output, len)?;
    let fits = |array: &Array| array.dtype == target.dtype;
    let values = match plan.sole_operands[..] {
        [(a, _)] => [value_of(a, target.dtype, map, target, len, fits)?, UNUSED, UNUSED],
        [(a, _), (b, _)] => [
            value_of(a, target.dtype, map, target, len, fits)?,
            value_of(b, target.dtype, map, target, len, fits)?,
            UNUSED,
        ],
        _ => return None,
    };
    let ([Value::Each(_), _, _] | [_, Value::Each(_), _]) = values else { return None };
    // SAFETY: each array has `len` elements of the routine's type. The output's buffer is shared with no operand but
    // itself.
    unsafe { instruction.routine(map.precision).run(&values, target.address, len, None, Stores::Plain) };
    Some(())
}

/// The first of `len` elements of the output, if they are of the instruction's type.
#[inline(always)]
fn target_of(instruction: &Instruction, map: &Map, output: &mut Array, len: usize) -> Option<Place> {
    let dtype = compute_type(instruction.class, map.precision);
    if output.dtype != dtype {
        return None;
    }
    Some(Place::new(output.leading_bytes_mut(len)?.as_mut_ptr(), dtype))
}

/// An operand as `len` values of `dtype`, if it is a number, the target, or an array that `fits`.
#[inline(always)]
fn value_of(
    origin: Origin,
    dtype: DType,
    map: &Map,
    target: Place,
    len: usize,
    fits: impl Fn(&Array) -> bool,
) -> Option<Value> {
    let input = match origin {
        Origin::Input(input) => &map.inputs[input],
        Origin::Constant(value) => return Some(Value::of_scalar(value, dtype)),
    };
    if let Input::Array(array) = *input {
        return if fits(array) { Some(Value::Each(array.leading_bytes(len)?.as_ptr())) } else { None };
    }
    match *input {
        Input::Output(_) if dtype == target.dtype => Some(Value::Each(target.address)),
        Input::Scalar(value) => Some(Value::of_scalar(value, dtype)),
        _ => None,
    }
}
