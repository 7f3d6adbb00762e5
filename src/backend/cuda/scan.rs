//! Running totals. `scan.cu` explains teams and parts.

use super::runtime::{Launch, RESIDENT_BLOCKS, Stream, WARP};
use crate::{
    backend::{Array, Scan},
    base::{DType, Result},
};
use dimwise_cuda_kernels::SCAN;

/// As in `scan.cu`.
const THREADS: usize = 256;
const ITEMS: usize = 4;
/// Parts cost a second reading of the input, so a line is cut only into this many or more.
const LEAST_PARTS: usize = 4;
/// The fewest steps of a team that make a part.
const LEAST_STEPS: usize = 2;
/// The size of the largest `Total`.
const TOTAL_BYTES: usize = 16;

impl Stream {
    pub fn run_scan(&self, scan: Scan, input: &Array, axis: usize, output: &Array) -> Result<()> {
        let input = &*self.contiguous_as(input, input.dtype)?;
        let (length, inner) = (input.shape()[axis], input.shape()[axis + 1..].iter().product::<usize>());
        let (lines, resident) = (input.layout.numel() / length, self.gpu.multiprocessors * RESIDENT_BLOCKS);

        // A team is only as large as it must be to fill the GPU, and to let a warp read neighbouring elements.
        let filling = (resident * THREADS).div_ceil(lines).next_power_of_two();
        let most = match inner {
            1 => filling.clamp(WARP, THREADS),
            _ => filling.min(THREADS / inner.min(WARP).next_power_of_two()),
        };
        let team = length.div_ceil(ITEMS).next_power_of_two().min(most);
        let (blocks, steps) = (lines.div_ceil(THREADS / team), length.div_ceil(team * ITEMS));
        let wanted_parts = (resident / blocks).min(steps / LEAST_STEPS);
        let part_length = steps.div_ceil(if wanted_parts < LEAST_PARTS { 1 } else { wanted_parts }) * team * ITEMS;
        let parts = length.div_ceil(part_length);

        let fold = match scan {
            Scan::Sum => "Sum",
            Scan::Prod => "Prod",
            Scan::LogSumExp => "LogSumExp",
        };
        let defines = [
            ("FOLD", fold.into()),
            ("T", input.dtype.into()),
            ("Out", output.dtype.into()),
            ("Wide", if input.dtype.is_float() { DType::F64 } else { DType::I64 }.into()),
        ];
        let start = |name| -> Result<Launch> {
            let mut launch = self.launch(self.gpu.kernel(SCAN, name, &defines)?);
            launch.structure(|plan| {
                plan.size(lines).size(length).size(inner).size(part_length).value(team.ilog2());
            });
            launch.reads(input);
            Ok(launch)
        };
        let mut grid = self.grid(blocks, THREADS);
        let totals = (parts > 1).then(|| self.new_array(&[parts - 1, lines, TOTAL_BYTES], DType::U8)).transpose()?;
        if let Some(totals) = &totals {
            grid.blocks[1] = parts as u32 - 1;
            // SAFETY: the input is contiguous, and each part but the last has a total for each line.
            unsafe { start("total_parts")?.writes(totals).run(grid) }?;
        }
        grid.blocks[1] = parts as u32;
        // SAFETY: as above, and the output is contiguous and of the input's shape.
        unsafe { start("scan_parts")?.reads(totals.as_ref()).writes(output).run(grid) }
    }
}
