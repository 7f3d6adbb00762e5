//! Elementwise programs.

use super::{
    program::{Evaluator, Launch, Origin, Plan, Value, compute_type, input_layouts},
    raw::{Place, copy_tile_of},
    walk::{Side, Walk},
};
use crate::{
    backend::{Array, Input, Map},
    base::{DType, Layout, PerAxis},
    ir::{Step, composite},
};
use dimwise_kernels::{
    Isa,
    parallel::{for_each_range, items_per_task},
};
use std::ops::Range;

/// The elements in a tile of a copy, which passes through no register.
const COPY_TILE: usize = 32 << 10;

pub(super) fn map(map: Map, outputs: &mut [&mut Array]) {
    Plan::with(map.program, |plan| {
        if let [output] = outputs {
            if let Some(source) = sole_input(map).filter(|source| source.dtype == output.dtype) {
                return copy(source, output);
            }
            if run_directly(plan, map, output).is_some() {
                return;
            }
        }
        run_in_tiles(plan, map, outputs);
    });
}

/// The array that a program gives unchanged, if that is all that it does.
pub(super) fn sole_input(map: Map<'_>) -> Option<&Array> {
    let [(Step::Input(input), _)] = map.program.steps[..] else { return None };
    let Input::Array(array) = map.inputs[input] else { return None };
    Some(array)
}

/// Runs one instruction on contiguous operands of the compute type, with no tiles. It gives `None` for anything else.
#[inline]
fn run_directly(plan: &Plan, map: Map, output: &mut Array) -> Option<()> {
    let [instruction] = &plan.instructions[..] else { return None };
    let dtype = compute_type(instruction.class, map.precision);
    let len = contiguous_len(&output.layout).filter(|_| output.dtype == dtype)?;
    let target = Place::new(output.as_mut_slice::<u8>().as_mut_ptr(), dtype);

    // By step. One instruction has at most three loads, and a product may lie among them.
    let mut loaded = [(Value::Uniform(0), 0); 4];
    for load in &plan.loads {
        let dtype = compute_type(load.class, map.precision);
        let input = match load.origin {
            Origin::Input(input) => map.inputs[input],
            Origin::Constant(value) => Input::Scalar(value),
        };
        let value = match input {
            Input::Scalar(value) => Value::of_scalar(value, dtype),
            Input::Output(_) if dtype == target.dtype => Value::Each(target.address),
            Input::Array(array) if array.dtype == dtype && contiguous_len(&array.layout) == Some(len) => {
                Value::Each(array.as_slice::<u8>().as_ptr())
            }
            _ => return None,
        };
        loaded[load.step] = (value, dtype.size_in_bytes());
    }
    loaded.iter().find(|(value, _)| matches!(value, Value::Each(_)))?;

    let routine = instruction.routine(map.precision);
    in_parallel(plan.isa, len, items_per_task(len, plan.cost).next_multiple_of(64), |range| {
        let arg = |arg: usize| match loaded[instruction.args[arg]] {
            (Value::Each(address), size) => Value::Each(address.wrapping_add(range.start * size)),
            (uniform, _) => uniform,
        };
        // SAFETY: each array has `len` elements of the routine's type, and this task alone has this range of them.
        // The output's buffer is shared with no operand but itself.
        unsafe { routine.run(&[arg(0), arg(1), arg(2)], target.at(range.start as isize).address, range.len(), None) }
    });
    Some(())
}

fn contiguous_len(layout: &Layout) -> Option<usize> {
    layout.axes().try_rfold(1, |len, (size, stride)| (size == 1 || stride == len as isize).then(|| len * size))
}

fn run_in_tiles(plan: &Plan, map: Map, outputs: &mut [&mut Array]) {
    let layouts = outputs.iter().map(|output| &output.layout).chain(input_layouts(plan, map));
    let mut walk = Walk::new(outputs[0].shape(), output_order(&outputs[0].layout).into_iter(), layouts);
    walk.cut_for_any_order(plan.tile_capacity(map.precision, walk.tracks.len()));
    let launch = Launch::new(plan, map, &walk, outputs);
    for_each_tile_range(&walk, plan.cost, |tiles| {
        let mut evaluator = Evaluator::new(&launch);
        for tile in tiles.map(|index| walk.tile(index)) {
            // SAFETY: each tile is given to one task, and tiles share no element of an output.
            unsafe {
                evaluator.evaluate(&tile);
                evaluator.store(&tile);
            }
        }
    });
}

/// Copies `source`, which broadcasts to `target` and is of its kind, rounding or wrapping each element once.
pub(super) fn copy_converting(source: &Array, target: &mut Array) {
    let program = composite!(Float Int Bool, |a| a).program(source.dtype.class());
    let precision = if source.dtype == DType::F64 { DType::F64 } else { DType::F32 };
    map(Map { program, inputs: &[Input::Array(source)], precision }, &mut [target]);
}

/// Copies `source`, which broadcasts to `target` and has its type, bit for bit.
fn copy(source: &Array, target: &mut Array) {
    let bytes = target.layout.numel() * target.dtype.size_in_bytes();
    let layouts = [&target.layout, &source.layout].into_iter();
    let mut walk = Walk::new(target.shape(), output_order(&target.layout).into_iter(), layouts);
    walk.cut_for_any_order(COPY_TILE);
    let (to, from) = (&walk.tracks[0], &walk.tracks[1]);
    let (source, target) = (Place::of_input(source, &walk, from), Place::of_output(target, &walk, to));
    for_each_tile_range(&walk, 1, |tiles| {
        for tile in tiles.map(|index| walk.tile(index)) {
            let (source, target) = (source.at(from.offset_of(&tile)), target.at(to.offset_of(&tile)));
            // SAFETY: both tracks stay within their buffers, which differ, and each tile is given to one task.
            unsafe { copy_tile_of(bytes, &tile, (source, Side::Track(from)), (target, Side::Track(to))) }
        }
    });
}

fn output_order(layout: &Layout) -> PerAxis<usize> {
    if layout.is_contiguous() { (0..layout.rank()).rev().collect() } else { layout.memory_order() }
}

/// Shares out the tiles of a walk in which an element costs about `cost` additions.
pub(super) fn for_each_tile_range(walk: &Walk, cost: usize, task: impl Fn(Range<usize>) + Sync) {
    let tiles = walk.tile_count();
    in_parallel(Isa::current(), tiles, items_per_task(tiles, walk.tile_len() * cost), task);
}

/// As [`for_each_range`], with every task on the instruction set `isa`, which is the calling thread's.
#[inline]
pub(super) fn in_parallel(isa: Isa, items: usize, per_task: usize, task: impl Fn(Range<usize>) + Sync) {
    if items <= per_task { task(0..items) } else { for_each_range(items, per_task, |range| isa.scope(|| task(range))) }
}
