//! Reductions, with their first stage fused in.
//!
//! The walk's axes are put in three runs: kept, reduced, kept. A tile is then a stack of matrices whose columns are
//! reduced. The tiles that feed the same totals are a group. A long group is split into parts for threads to share,
//! by its shape alone, so that no result depends on the number of threads.

use super::{
    map::sole_input,
    memory::{new_array, out_of_memory},
    program::{Evaluator, Launch, Plan, compute_type, input_layouts},
    raw::{Place, copy_tile},
    scratch::Scratch,
    walk::{Side, Tile, Walk},
};
use crate::{
    backend::{Array, Map, Reduction},
    base::{DType, Layout, PerAxis, Result},
    sorting::sort_by_number,
};
use dimwise_kernels::{
    memory::OutOfMemory,
    parallel::{chunks, items_per_task, try_for_each_chunk, try_for_each_range},
    reduce::{Block, Fold, Reducible, Totals},
    streaming::Stores,
};
use std::{cell::Cell, ops::Range};

/// The elements in a tile that no instruction works on, and so needs no room in the nearest cache.
const PLAIN_TILE: usize = 16 << 10;
/// The most elements in a tile that is read in place. The kernels cut it into several streams, which must be long.
const LONG_TILE: usize = 128 << 10;
/// A tile is lengthened only while there are this many for threads to share,
const FEWEST_LONG_TILES: usize = 16;
/// and while it feeds so few totals that they stay in a near cache.
const MOST_TOTALS: usize = 4096;
/// The fewest rows in a part, so that merging the parts is a small share of the work.
const PART_ROWS: usize = 256;

thread_local! {
    static TOTALS: Cell<Vec<i64>> = const { Cell::new(Vec::new()) };
}

pub(super) fn reduce(reduction: Reduction, first: Map, shape: &[usize], output: &mut Array) -> Result<()> {
    let fold = match reduction {
        Reduction::Sum => Fold::Sum,
        Reduction::Prod => Fold::Prod,
        Reduction::Max => Fold::Max,
        Reduction::Min => Fold::Min,
        Reduction::ArgMax => Fold::ArgMax,
        Reduction::ArgMin => Fold::ArgMin,
    };
    Plan::with(first.program, |plan| match compute_type(first.program.output_class(0), first.precision) {
        DType::F32 => reduce_as::<f32>(fold, plan, first, shape, DType::F64, output),
        DType::F64 => reduce_as::<f64>(fold, plan, first, shape, DType::F64, output),
        DType::Bool => reduce_as::<u8>(fold, plan, first, shape, DType::I64, output),
        _ => reduce_as::<i64>(fold, plan, first, shape, DType::I64, output),
    })
}

fn reduce_as<T: Reducible>(
    fold: Fold,
    plan: &Plan,
    first: Map,
    shape: &[usize],
    total_type: DType,
    output: &mut Array,
) -> Result<()> {
    // With nothing to reduce, the walk covers the output alone, and a group has no tiles.
    let is_empty = shape.contains(&0);
    let mut walk = if is_empty {
        Walk::new(output.shape(), (0..shape.len()).rev(), std::iter::once(&output.layout))
    } else {
        let order = axis_order(shape, output.shape(), input_layouts(plan, first));
        Walk::new(shape, order.into_iter(), std::iter::once(&output.layout).chain(input_layouts(plan, first)))
    };
    walk.cut(match sole_input(first) {
        Some(input) if input.dtype.size_in_bytes() == size_of::<T>() && input.layout.is_dense() => long_tile(&walk),
        Some(_) => PLAIN_TILE,
        None => plan.tile_capacity(first.precision, walk.tracks.len()),
    });
    let groups = Groups::new(&walk, fold, total_type, output);
    if is_empty {
        // SAFETY: each group is stored once.
        let store = |group| groups.with_totals::<T>(group, |_| Ok(()), |totals| unsafe { groups.store(group, totals) });
        return (0..groups.count).try_for_each(store).map_err(out_of_memory);
    }

    let launch = Launch::new(plan, first, &walk, &mut [], Stores::Plain);
    let rows: usize = walk.shape[groups.reduced.clone()].iter().product();
    let elements = shape.iter().product();
    let tasks = usize::div_ceil(elements, items_per_task(elements, plan.cost));
    let parts = (tasks / groups.count).min(rows / PART_ROWS).clamp(1, groups.tiles);
    if parts > 1 {
        return reduce_in_parts::<T>(&groups, &launch, plan, parts);
    }
    let reduce_groups = |range: Range<usize>| {
        let mut evaluator = Evaluator::new(&launch)?;
        for group in range {
            let accumulate =
                |totals: &mut Totals<_>| groups.accumulate::<T>(&mut evaluator, group, 0..groups.tiles, totals);
            // SAFETY: each group is given to one task.
            groups.with_totals::<T>(group, accumulate, |totals| unsafe { groups.store(group, totals) })?;
        }
        Ok(())
    };
    let outcome = match groups.count.div_ceil(tasks) {
        per_task if per_task == groups.count => reduce_groups(0..groups.count),
        per_task => try_for_each_range(groups.count, per_task, |range| plan.isa.scope(|| reduce_groups(range))),
    };
    outcome.map_err(out_of_memory)
}

/// The elements in a tile of a walk whose one operand is read in place.
fn long_tile(walk: &Walk) -> usize {
    let axes = || walk.shape.iter().zip(&walk.tracks[0].strides);
    let columns: usize = axes().take_while(|axis| *axis.1 != 0).map(|axis| axis.0).product();
    let rows: usize = axes().filter(|axis| *axis.1 == 0).map(|axis| axis.0).product();
    let longest = if columns > PLAIN_TILE { PLAIN_TILE } else { LONG_TILE };
    let elements: usize = walk.shape.iter().product();
    (elements / FEWEST_LONG_TILES).min(rows.saturating_mul(MOST_TOTALS)).clamp(PLAIN_TILE, longest)
}

/// Reduces each part of each group on its own, and then the parts' results as the rows of one more matrix.
fn reduce_in_parts<T: Reducible>(groups: &Groups, launch: &Launch, plan: &Plan, parts: usize) -> Result<()> {
    let tiles_per_part = groups.tiles.div_ceil(parts);
    let (parts, width) = (groups.tiles.div_ceil(tiles_per_part), groups.output_tile(0).len);
    let mut partial = new_array(&[2, groups.count, parts, width], DType::I64)?;
    let (values, positions) = partial.as_mut_slice::<i64>().split_at_mut(groups.count * parts * width);
    let values: &mut [T::Total] = bytemuck::cast_slice_mut(values);
    try_for_each_chunk((chunks(values, width), chunks(positions, width)), |index, (values, positions)| {
        let (group, start) = (index / parts, index % parts * tiles_per_part);
        let tiles = start..groups.tiles.min(start + tiles_per_part);
        let accumulate =
            |totals: &mut Totals<_>| groups.accumulate::<T>(&mut Evaluator::new(launch)?, group, tiles, totals);
        let keep = |totals: &mut Totals<_>| {
            values[..totals.values.len()].copy_from_slice(totals.values);
            positions[..totals.positions.len()].copy_from_slice(totals.positions);
        };
        plan.isa.scope(|| groups.with_totals::<T>(group, accumulate, keep))
    })
    .map_err(out_of_memory)?;
    for group in 0..groups.count {
        let start = group * parts * width;
        let merge = |totals: &mut Totals<_>| {
            let columns = totals.values.len();
            for (first_row, row) in values[start..][..parts * width].chunks(width).enumerate() {
                T::Total::accumulate(
                    groups.fold,
                    Block { values: &row[..columns], rows: 1, columns, first_row },
                    totals,
                )?;
            }
            Ok(())
        };
        groups
            .with_totals::<T::Total>(group, merge, |totals| {
                if groups.gives_positions() {
                    for (column, part) in totals.positions.iter_mut().enumerate() {
                        *part = positions[start + *part as usize * width + column];
                    }
                }
                // SAFETY: each group is stored once.
                unsafe { groups.store(group, totals) }
            })
            .map_err(out_of_memory)?;
    }
    Ok(())
}

/// The axes, innermost first, as near to the largest operand's order in memory as three runs can be.
fn axis_order<'a>(shape: &[usize], kept: &[usize], inputs: impl Iterator<Item = &'a Layout>) -> PerAxis<usize> {
    let rank = shape.len();
    let mut order: PerAxis<usize> = (0..rank).rev().filter(|&axis| shape[axis] != 1).collect();
    if let Some(largest) = inputs.max_by_key(|layout| layout.distinct_len()) {
        // Subtracting one puts the axes that it is broadcast over last.
        sort_by_number(&mut order, |&axis| largest.broadcast_stride(axis, rank).unsigned_abs().wrapping_sub(1) as u64);
    }
    let inner = order.iter().take_while(|&&axis| kept[axis] != 1).count();
    sort_by_number(&mut order[inner..], |&axis| (kept[axis] != 1).into());
    order
}

/// The tiles of a walk, by the totals that they feed. The walk's first track is the output's.
struct Groups<'a> {
    walk: &'a Walk,
    fold: Fold,
    reduced: Range<usize>,
    count: usize,
    /// How many tiles a group has.
    tiles: usize,
    /// How many tiles there are along the inner kept axes.
    inner_tiles: usize,
    total_type: DType,
    output: Place,
}

impl<'a> Groups<'a> {
    fn new(walk: &'a Walk, fold: Fold, total_type: DType, output: &'a mut Array) -> Groups<'a> {
        let strides = &walk.tracks[0].strides;
        let inner = strides.iter().take_while(|&&stride| stride != 0).count();
        let reduced = inner..inner + strides.iter().filter(|&&stride| stride == 0).count();
        let (inner_tiles, tiles) = (walk.tiles_along(0..inner), walk.tiles_along(reduced.clone()));
        let count = inner_tiles * walk.tiles_along(reduced.end..walk.rank());
        let output = Place::of_output(output, walk, &walk.tracks[0]);
        Groups { walk, fold, reduced, count, tiles, inner_tiles, total_type, output }
    }

    fn gives_positions(&self) -> bool {
        matches!(self.fold, Fold::ArgMax | Fold::ArgMin)
    }

    /// The walk's number for a tile of a group.
    fn tile_index(&self, group: usize, tile: usize) -> usize {
        group % self.inner_tiles + self.inner_tiles * (tile + self.tiles * (group / self.inner_tiles))
    }

    /// The group's elements of the output.
    fn output_tile(&self, group: usize) -> Tile {
        let mut tile = self.walk.tile(self.tile_index(group, 0));
        tile.shape[self.reduced.clone()].fill(1);
        tile.len = tile.shape.iter().product();
        tile
    }

    /// Starts the group's totals, lets `accumulate` add to them, finishes them, and hands them to `then`.
    fn with_totals<T: Reducible>(
        &self,
        group: usize,
        accumulate: impl FnOnce(&mut Totals<T::Total>) -> Result<(), OutOfMemory>,
        then: impl FnOnce(&mut Totals<T::Total>),
    ) -> Result<(), OutOfMemory> {
        let len = self.output_tile(group).len;
        let mut words = Scratch::try_take(&TOTALS, 3 * len, 0)?;
        let (positions, rest) = words[..3 * len].split_at_mut(len);
        let (values, errors) = bytemuck::cast_slice_mut(rest).split_at_mut(len);
        let mut totals = Totals { values, errors, positions };
        T::start(self.fold, &mut totals);
        accumulate(&mut totals)?;
        T::finish(self.fold, &mut totals);
        then(&mut totals);
        Ok(())
    }

    fn accumulate<T: Reducible>(
        &self,
        evaluator: &mut Evaluator,
        group: usize,
        tiles: Range<usize>,
        totals: &mut Totals<T::Total>,
    ) -> Result<(), OutOfMemory> {
        for index in tiles {
            let (tile, values) = evaluator.result::<T>(self.tile_index(group, index));
            let rows = tile.shape[self.reduced.clone()].iter().product();
            let columns = tile.shape[..self.reduced.start].iter().product();
            let first_row = tile.start[self.reduced.clone()].first().copied().unwrap_or(0);
            T::accumulate(self.fold, Block { values, rows, columns, first_row }, totals)?;
        }
        Ok(())
    }

    /// Writes the group's finished totals to the output.
    ///
    /// # Safety
    /// No other thread may be storing the same group.
    unsafe fn store<Total>(&self, group: usize, totals: &mut Totals<Total>) {
        let (tile, track) = (self.output_tile(group), &self.walk.tracks[0]);
        assert!(totals.values.len() == tile.len && size_of::<Total>() == self.total_type.size_in_bytes());
        let results = if self.gives_positions() {
            Place::new(totals.positions.as_ptr(), DType::I64)
        } else {
            Place::new(totals.values.as_ptr(), self.total_type)
        };
        let staging = Place::new(totals.errors.as_mut_ptr(), self.output.dtype);
        // SAFETY: the errors are no longer needed, and have room for the results in any type. The track stays within
        // the output, and groups share none of its elements.
        unsafe {
            results.convert_to(staging, tile.len);
            copy_tile(&tile, (staging, Side::Dense), (self.output.at(track.offset_of(&tile)), Side::Track(track)));
        }
    }
}
