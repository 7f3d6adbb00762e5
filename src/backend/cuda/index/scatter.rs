//! Scatters: the choice of a way to settle indices that meet, and the ways that need no sorting.

use super::Route;
use crate::{
    backend::{
        Array, Combine, Indexing,
        cuda::{
            program::THREADS,
            runtime::{Define, Launch, Stream},
        },
        is_deterministic,
    },
    base::{DType, Result, Scalar},
};
use dimwise_cuda_kernels::SCATTER;

/// One thread goes along an axis of up to this length sooner than a block sorts it.
const SHORT: usize = 16;
/// So many threads keep a multiprocessor busy.
const BUSY_THREADS: usize = 1024;
/// Sorting costs little beside the scatter when each index moves a row of this length, or when there are few.
const WIDE_ROW: usize = 8;
const MANY_INDICES: usize = 1 << 14;
/// Claims are as large as the table, so they are used only if that is at most this many times the values.
const MOST_CLAIMS_EACH: usize = 4;

/// The `Combine` of `combine.cuh`.
pub(super) fn code(combine: Combine) -> u32 {
    match combine {
        Combine::Replace => 0,
        Combine::Add => 1,
        Combine::Mul => 2,
        Combine::Max => 3,
        Combine::Min => 4,
    }
}

pub(super) fn element_type(table: &Array) -> Define {
    if table.dtype == DType::Bool { DType::U8 } else { table.dtype }.into()
}

impl Stream {
    pub fn run_scatter(&self, combine: Combine, values: &Array, at: Indexing, table: &Array) -> Result<()> {
        let (count, length) = (at.index.layout.numel(), at.index.shape()[at.axis]);
        if count == 0 {
            return Ok(());
        }
        let start = |name, route: &Route| -> Result<Launch> {
            let defines = [
                ("T", element_type(table)),
                ("I", at.index.dtype.into()),
                ("RANK", route.walk.rank().into()),
                ("WIDE_INDEX", route.is_wide.into()),
            ];
            let mut launch = self.launch(self.gpu.kernel(SCATTER, name, &defines)?);
            route.pass(&mut launch);
            Ok(launch)
        };
        let scatter = |name, route: &Route| -> Result<Launch> {
            let mut launch = start(name, route)?;
            launch.reads(values).reads(at.index).writes(table).reports_bad_index("scatter", route.size);
            Ok(launch)
        };
        let grid = |threads: usize| self.grid(threads.div_ceil(THREADS), THREADS);

        if length <= SHORT || count / length >= self.gpu.multiprocessors * BUSY_THREADS {
            let route = Route::new(values, at, table, |axis| axis != at.axis).padded();
            let [value_step, index_step] = [values, at.index].map(|array| array.layout.strides[at.axis] as i64);
            let mut launch = scatter("scatter_in_order", &route)?;
            launch.value(code(combine)).size(length).value(value_step).value(index_step);
            // SAFETY: the route and the steps stay within the layouts, and the kernel skips an index out of range.
            return unsafe { launch.run(grid(count / length)) };
        }

        // Along an axis over which the index is broadcast, one sorting serves all.
        let mut distinct = at.index.layout.clone();
        for axis in (0..distinct.rank()).filter(|&axis| axis != at.axis && at.index.layout.strides[axis] == 0) {
            distinct.shape[axis] = 1;
        }
        let is_slow_to_sort = distinct.numel() >= MANY_INDICES && count / distinct.numel() < WIDE_ROW;
        let adds_in_any_order = table.dtype.size_in_bytes() >= 4 && (table.dtype.is_int() || !is_deterministic());
        let route = || Route::new(values, at, table, |_| true).padded();
        match combine {
            Combine::Add if is_slow_to_sort && adds_in_any_order => {
                // SAFETY: the route stays within the layouts, and the kernel skips an index out of range.
                unsafe { scatter("scatter_atomically", &route())?.run(grid(count)) }
            }
            Combine::Replace if is_slow_to_sort && table.layout.numel() / MOST_CLAIMS_EACH <= count => {
                let route = route();
                let claims = self.new_array(table.shape(), if route.is_wide { DType::I64 } else { DType::U32 })?;
                self.fill(Scalar::Int(0), &claims)?;
                // SAFETY: as above, and the claims lie as the table does, with the size of an `Index` each.
                unsafe {
                    start("claim_places", &route)?.reads(at.index).writes(&claims).run(grid(count))?;
                    scatter("scatter_claimed", &route)?.reads(&claims).run(grid(count))
                }
            }
            _ => self.scatter_sorted(combine, values, Indexing { index: &at.index.view(distinct), ..at }, table),
        }
    }
}
