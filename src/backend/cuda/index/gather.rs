//! Gathers. A row that one index selects moves 16 bytes at a time where it can.

use super::{INDEX, Route, TABLE, are_multiples};
use crate::{
    backend::{
        Array, Indexing,
        cuda::{
            program::THREADS,
            runtime::{Stream, is_aligned},
        },
    },
    base::Result,
};
use dimwise_cuda_kernels::GATHER;

/// The type of each size in bytes, by its logarithm.
const UNITS: [&str; 5] = ["u8", "u16", "u32", "u64", "uint4"];
/// The loads that a thread has in flight.
const REPEATS: usize = 4;

impl Stream {
    pub fn run_gather(&self, table: &Array, at: Indexing, output: &Array) -> Result<()> {
        let mut route = Route::new(output, at, table, |_| true).padded();
        let Route { walk, table_step, .. } = &mut route;
        let bytes = table.dtype.size_in_bytes();
        let fits = |&lanes: &usize| {
            (walk.strides[INDEX][0], walk.strides[TABLE][0]) == (0, 1)
                && walk.sizes[0].is_multiple_of(lanes)
                && are_multiples(walk.strides[TABLE][1..].iter().chain([&*table_step]), lanes)
                && is_aligned(table, lanes)
                && is_aligned(output, lanes)
        };
        let lanes = [16, 8, 4, 2].into_iter().filter(|lanes| lanes * bytes <= 16).find(fits).unwrap_or(1);
        walk.sizes[0] /= lanes;
        walk.strides[TABLE][1..].iter_mut().chain([table_step]).for_each(|stride| *stride /= lanes as isize);

        let defines = [
            ("Unit", UNITS[(lanes * bytes).ilog2() as usize].into()),
            ("I", at.index.dtype.into()),
            ("RANK", route.walk.rank().into()),
            ("REPEATS", REPEATS.into()),
            ("WIDE_INDEX", route.is_wide.into()),
        ];
        let mut launch = self.launch(self.gpu.kernel(GATHER, "gather", &defines)?);
        route.pass(&mut launch);
        launch.reads(table).reads(at.index).writes(output).reports_bad_index("gather", route.size);
        // SAFETY: the route stays within the layouts for an index that is in range, and the kernel skips any other.
        unsafe { launch.run(self.grid(route.walk.count().div_ceil(THREADS * REPEATS), THREADS)) }
    }
}
