//! Gathers and scatters. Every index is checked before anything is written.

use super::{
    contiguous_as,
    map::{copy_converting, for_each_tile_range},
    walk::{Tile, Walk},
};
use crate::{
    backend::{Array, Combine, Indexing},
    base::{DType, Layout, PerAxis, Result},
};
use dimwise_kernels::{
    index::{Lookup, Merge, Mergeable, Movable, Offsets, first_outside},
    parallel::SharedSlice,
};

/// The elements that a thread gathers at a time.
const GATHER_TILE: usize = 8 << 10;
/// Roughly how many additions a gathered element costs.
const GATHER_COST: usize = 2;

pub(super) fn gather(table: &Array, at: Indexing, output: &mut Array) -> Result<()> {
    let route = Route::new(&output.layout, at, &table.layout, GATHER_TILE)?;
    match table.dtype.size_in_bytes() {
        1 => gather_as::<u8>(&route, table, output),
        2 => gather_as::<u16>(&route, table, output),
        4 => gather_as::<u32>(&route, table, output),
        _ => gather_as::<u64>(&route, table, output),
    }
    Ok(())
}

fn gather_as<T: Movable>(route: &Route, table: &Array, output: &mut Array) {
    assert!(output.layout.is_contiguous(), "a gather's output is contiguous");
    let (table, output) = (table.elements::<T>(), SharedSlice::new(output.elements_mut::<T>()));
    for_each_tile_range(&route.walk, GATHER_COST, |tiles| {
        for tile in tiles.map(|index| route.walk.tile(index)) {
            route.with_lookup(&tile, |mut lookup| {
                let start = std::mem::take(&mut lookup.start.elements) as usize;
                // SAFETY: a tile is one stretch of the contiguous output, and is given to one task.
                T::gather(lookup, table, unsafe { output.range(start..start + tile.len) });
            });
        }
    });
}

pub(super) fn scatter(combine: Combine, values: &Array, at: Indexing, table: &mut Array) -> Result<()> {
    if at.index.layout.numel() == 0 {
        return Ok(());
    }
    let merge = match combine {
        Combine::Add => Merge::Add,
        Combine::Mul => Merge::Mul,
        Combine::Max => Merge::Max,
        Combine::Min => Merge::Min,
        Combine::Replace => {
            return match table.dtype.size_in_bytes() {
                1 => scatter_with(values, at, table, u8::scatter),
                2 => scatter_with(values, at, table, u16::scatter),
                4 => scatter_with(values, at, table, u32::scatter),
                _ => scatter_with(values, at, table, u64::scatter),
            };
        }
    };
    match table.dtype {
        DType::F32 => merge_as::<f32>(merge, values, at, table),
        DType::F64 => merge_as::<f64>(merge, values, at, table),
        DType::I64 => merge_as::<i64>(merge, values, at, table),
        DType::Bool => merge_as::<u8>(merge, values, at, table),
        // A narrow total would stop growing: in bf16, 256 + 1 is 256.
        narrow => {
            let mut wide = contiguous_as(table, narrow.accumulator())?.into_owned();
            scatter(combine, &*contiguous_as(values, wide.dtype)?, at, &mut wide)?;
            copy_converting(&wide, table);
            Ok(())
        }
    }
}

fn merge_as<T: Mergeable>(merge: Merge, values: &Array, at: Indexing, table: &mut Array) -> Result<()> {
    scatter_with(values, at, table, |lookup, values, table| T::merge(merge, lookup, values, table))
}

/// Scatters on one thread, which keeps the order of elements that meet.
fn scatter_with<T: bytemuck::Pod>(
    values: &Array,
    at: Indexing,
    table: &mut Array,
    kernel: impl FnOnce(Lookup, &[T], &mut [T]),
) -> Result<()> {
    let route = Route::new(&values.layout, at, &table.layout, usize::MAX)?;
    route.with_lookup(&route.walk.tile(0), |lookup| kernel(lookup, values.elements(), table.elements_mut()));
    Ok(())
}

/// A walk in row-major order over the elements, the indices and the table, and the checked indices as i64.
struct Route {
    walk: Walk,
    indices: Array,
    size: usize,
    stride: isize,
}

impl Route {
    fn new(elements: &Layout, at: Indexing, table: &Layout, tile_capacity: usize) -> Result<Route> {
        let (size, stride) = (table.shape[at.axis], table.strides[at.axis]);
        let indices = distinct_indices(at, size)?;
        let mut unindexed = table.clone();
        unindexed.strides[at.axis] = 0;
        let shape = at.index.shape();
        let mut walk = Walk::new(shape, (0..shape.len()).rev(), [elements, &indices.layout, &unindexed].into_iter());
        walk.cut(tile_capacity);
        Ok(Route { walk, indices, size, stride })
    }

    fn with_lookup(&self, tile: &Tile, body: impl FnOnce(Lookup)) {
        let offsets = |of: &dyn Fn(usize) -> isize| Offsets { elements: of(0), index: of(1), table: of(2) };
        let strides = |axis: usize| offsets(&|track| self.walk.tracks[track].strides[axis]);
        let axes: PerAxis<_> = tile.shape.iter().enumerate().map(|(axis, &len)| (len, strides(axis))).collect();
        let start = offsets(&|track| self.walk.tracks[track].offset_of(tile));
        body(Lookup { axes: &axes, start, indices: self.indices.elements(), size: self.size, stride: self.stride });
    }
}

/// The indices without their broadcast repeats, as contiguous i64, if all of them are in range.
fn distinct_indices(at: Indexing, size: usize) -> Result<Array> {
    let mut layout = at.index.layout.clone();
    for axis in (0..layout.rank()).filter(|&axis| at.index.layout.strides[axis] == 0) {
        layout.shape[axis] = 1;
    }
    let indices = contiguous_as(&at.index.view(layout), DType::I64)?.into_owned();
    match first_outside(indices.as_slice(), if at.wraps { -(size as i64) } else { 0 }, size as i64) {
        Some(index) => Err(Indexing::out_of_range(index, size)),
        None => Ok(indices),
    }
}
