//! Scatters that sort their indices first. `scatter_sorted.cu` explains columns, lines, runs and levels.

use super::{
    are_multiples,
    scatter::{code, element_type},
};
use crate::{
    backend::{
        Array, Combine, Indexing,
        cuda::{
            program::THREADS,
            runtime::{Launch, Stream, is_aligned},
            sort::needs_wide_entry,
            strided::{Walk, needs_wide_index},
        },
    },
    base::{DType, Result},
};
use dimwise_cuda_kernels::SCATTER_SORTED;
use smallvec::SmallVec;

/// As in `scatter_sorted.cu`.
const FAN: usize = 32;
/// The neighbouring columns that a thread takes, where they are aligned.
const LANES: usize = 4;

impl Stream {
    /// The index has size 1 along the axes of the columns.
    pub(super) fn scatter_sorted(&self, combine: Combine, values: &Array, at: Indexing, table: &Array) -> Result<()> {
        let (length, size) = (at.index.shape()[at.axis], table.shape()[at.axis]);
        let layouts = [&values.layout, &table.layout];
        let steps = layouts.map(|layout| layout.strides[at.axis]);
        let [mut columns, mut lines] = [true, false].map(|is_shared| {
            let others = (0..table.layout.rank()).rev().filter(|&axis| axis != at.axis);
            Walk::new(values.shape(), others.filter(|&axis| (at.index.shape()[axis] == 1) == is_shared), &layouts)
        });
        let rank = columns.rank().max(lines.rank()).max(2);
        columns.pad_to(rank);
        lines.pad_to(rank);

        let has_packs = |(track, array): (usize, &Array)| {
            let (along, across) = columns.strides[track].split_at(1);
            let others = across.iter().chain(&lines.strides[track]).chain([&steps[track]]);
            along == [1] && are_multiples(others, LANES) && is_aligned(array, LANES)
        };
        let is_packed =
            columns.sizes[0].is_multiple_of(LANES) && [values, table].into_iter().enumerate().all(has_packs);
        let lanes = if is_packed { LANES } else { 1 };
        columns.sizes[0] /= lanes;
        columns.strides.iter_mut().for_each(|strides| strides[0] *= lanes as isize);

        let is_wide = needs_wide_entry(length.max(size));
        let entries = self.sorted_indices(at, size, is_wide)?;
        // The number of items on each level above the values.
        let above = |&items: &usize| (items > FAN && combine != Combine::Replace).then(|| items.div_ceil(FAN));
        let levels: SmallVec<[usize; 8]> = std::iter::successors(above(&length), above).collect();
        let totals_per_line = levels.iter().sum();
        let total_type = if table.dtype.is_float() { table.dtype.accumulator() } else { DType::I64 };
        let totals = self.new_array(&[lines.count(), totals_per_line, columns.count(), lanes], total_type)?;

        let defines = [
            ("T", element_type(table)),
            ("RANK", columns.rank().into()),
            ("LANES", lanes.into()),
            ("WIDE_ENTRY", is_wide.into()),
            ("WIDE_INDEX", needs_wide_index(values.layout.numel(), &layouts).into()),
        ];
        let start = |name, items: usize| -> Result<(Launch, _)> {
            let mut launch = self.launch(self.gpu.kernel(SCATTER_SORTED, name, &defines)?);
            launch.structure(|plan| {
                plan.extents(&columns.sizes).extents(&lines.sizes);
                for strides in columns.strides.iter().chain(&lines.strides) {
                    plan.strides(strides);
                }
                plan.strides(&steps).size(length).size(size).size(columns.count()).size(totals_per_line);
            });
            let work = [columns.count(), items, lines.count()];
            let count = work.iter().product();
            launch.extents(&work).size(count).value(code(combine)).reads(&entries).reads(values).writes(&totals);
            Ok((launch, self.grid(count.div_ceil(THREADS), THREADS)))
        };
        for (level, &items) in (1u32..).zip(&levels) {
            let (mut launch, grid) = start("total_runs", items)?;
            // SAFETY: each entry's position is on the values' axis, and there is a total for each item of each level.
            unsafe { launch.value(level).run(grid) }?;
        }
        let (mut launch, grid) = start("scatter_runs", length)?;
        // SAFETY: as above, and each key is on the table's axis or is its size, which the kernel skips.
        unsafe { launch.writes(table).run(grid) }
    }
}
