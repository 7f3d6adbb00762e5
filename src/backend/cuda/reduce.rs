//! Reductions, with their first stage fused in. `reduce.cu` explains groups, teams and parts.

use super::{
    program::{GENERAL_RANK, Operands, SMALL, THREADS},
    runtime::{Kernel, RESIDENT_BLOCKS, Stream, WARP},
    strided::{Walk, needs_wide_index},
};
use crate::{
    backend::{Array, Input, Map, Reduction},
    base::{DType, PerAxis, Result, Shape},
    ir::composite,
};
use dimwise_cuda_kernels::REDUCE;

/// The loads that a thread has in flight.
const REPEATS: usize = 4;
const MOST_PARTS: usize = 1024;
/// The size of a `Partial`.
const PARTIAL_BYTES: usize = 16;

/// How the work is shared out. It depends on the shapes and the GPU alone.
struct Shares {
    team: usize,
    blocks: usize,
    parts: usize,
}

impl Shares {
    fn new(groups: usize, steps: usize, lanes: usize, along_lanes: bool, multiprocessors: usize) -> Shares {
        let resident = multiprocessors * RESIDENT_BLOCKS;
        let mut team = steps.div_ceil(REPEATS).clamp(1, THREADS).next_power_of_two();
        // Merging costs more than loading, so a team is no larger than it takes to fill the GPU, or read whole lines.
        let filling = (resident * THREADS).div_ceil(groups).next_power_of_two();
        if along_lanes {
            team = team.min((filling * 2).max(if lanes > 1 { WARP / 2 } else { WARP }));
        } else {
            // A warp reads neighbouring groups.
            team = team.min(filling).min(THREADS / groups.min(WARP).next_power_of_two());
        }
        let blocks = groups.div_ceil(THREADS / team);
        let parts = (resident / blocks).min(steps / (team * REPEATS * 2)).clamp(1, MOST_PARTS);
        Shares { team, blocks, parts }
    }
}

impl Stream {
    pub fn run_reduce(&self, reduction: Reduction, first: Map, shape: &[usize], output: &Array) -> Result<()> {
        let mut operands = Operands::new(first, [output]);
        let (layouts, count) = (operands.layouts(), shape.iter().product::<usize>());
        let is_large = count >= SMALL;

        // The axes follow the order in memory of the input with the most elements of its own.
        let distinct = |array: &Array| array.layout.axes().filter(|axis| axis.1 != 0).map(|axis| axis.0).product();
        let largest = operands.input_arrays().max_by_key::<usize, _>(|(_, array)| distinct(array));
        let mut order: PerAxis<usize> = (0..shape.len()).rev().filter(|&axis| shape[axis] != 1).collect();
        if let Some((_, array)) = largest {
            // Subtracting one puts the axes that it is broadcast over last.
            order.sort_by_key(|&axis| array.layout.broadcast_stride(axis, shape.len()).unsigned_abs().wrapping_sub(1));
        }
        let is_reduced = |axis: usize| output.shape()[axis] == 1;
        let along_lanes = !is_large || is_reduced(order[0]);
        let [mut walk, outer] = [along_lanes, !along_lanes].map(|reduced| {
            let mut walk =
                Walk::new(shape, order.iter().copied().filter(|&axis| is_reduced(axis) == reduced), &layouts);
            walk.pad_to(if is_large { 1 } else { GENERAL_RANK });
            walk
        });
        let inner_rank = walk.rank();
        walk.extend(&outer);

        let leading = largest.filter(|_| is_large).map_or(0..0, |(track, _)| track..track + 1);
        let lanes = operands.vectorise(&walk, leading);
        let mut steps = walk.sizes.clone();
        steps[0] = steps[0].div_ceil(lanes);
        let (inner, outer) = steps.split_at(inner_rank);
        let (kept, reduced) = if along_lanes { (outer, inner) } else { (inner, outer) };
        let (groups, steps) = (kept.iter().product(), reduced.iter().product());

        let value = operands.result_type();
        let is_rounded = value.is_float() && matches!(reduction, Reduction::Sum | Reduction::Prod);
        let defines = [
            ("FOLD", fold_name(reduction).into()),
            ("VALUE", value.into()),
            ("RUNNING", if is_rounded { DType::F64 } else { value }.into()),
            ("RANK", walk.rank().into()),
            ("KEPT_RANK", kept.len().into()),
            ("ALONG_LANES", along_lanes.into()),
            ("LANES", lanes.into()),
            ("REPEATS", if is_large { REPEATS } else { 1 }.into()),
            ("WIDE_INDEX", needs_wide_index(count.max(output.layout.numel()), &layouts).into()),
        ];
        let start = |kernel: &'static Kernel| {
            let mut launch = self.launch(kernel);
            operands.pass(&mut launch, &walk);
            launch.structure(|plan| {
                plan.extents(kept).extents(reduced).size(groups).size(steps).size(walk.sizes[0]);
            });
            launch
        };

        let Shares { team, blocks, parts } = Shares::new(groups, steps, lanes, along_lanes, self.gpu.multiprocessors);
        let totals = if along_lanes { groups } else { groups * lanes };
        let partials = (parts > 1).then(|| self.new_array(&[totals, parts, PARTIAL_BYTES], DType::U8)).transpose()?;
        let mut grid = self.grid(blocks, THREADS);
        grid.blocks[1] = parts as u32;
        let mut launch = start(operands.kernel(self.gpu, REDUCE, "reduce_groups", &defines)?);
        // SAFETY: the walk stays within the operands' layouts, and there is a partial for each part of each total.
        unsafe { launch.value(team.ilog2()).writes(partials.as_ref()).run(grid) }?;
        let Some(partials) = &partials else { return Ok(()) };

        let mut launch = start(operands.kernel(self.gpu, REDUCE, "reduce_partials", &defines)?);
        // SAFETY: as above.
        unsafe { launch.value(parts as u32).reads(partials).run(self.grid(totals.div_ceil(THREADS / WARP), THREADS)) }
    }

    pub fn count_true(&self, mask: &Array) -> Result<usize> {
        let program = composite!(Bool, |mask| mask.cast(DType::I64)).program(mask.dtype.class());
        let ones = Map { program, inputs: &[Input::Array(mask)], precision: DType::F32 };
        let total = self.new_array(&Shape::from_elem(1, mask.layout.rank()), DType::I64)?;
        self.run_reduce(Reduction::Sum, ones, mask.shape(), &total)?;
        let mut bytes = [0; 8];
        self.copy_to_host(&total, &mut bytes)?;
        Ok(u64::from_ne_bytes(bytes) as usize)
    }
}

fn fold_name(reduction: Reduction) -> &'static str {
    match reduction {
        Reduction::Sum => "Sum",
        Reduction::Prod => "Prod",
        Reduction::Max => "Max",
        Reduction::Min => "Min",
        Reduction::ArgMax => "ArgMax",
        Reduction::ArgMin => "ArgMin",
    }
}
