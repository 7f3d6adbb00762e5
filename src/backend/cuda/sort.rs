//! Sorting lines, for `sort` itself and for scatters. `sort.cu` explains tiles, pieces and runs.

use super::{
    runtime::{Define, Launch, Stream, WARP},
    strided::{Walk, needs_wide_index},
};
use crate::{
    backend::{Array, Indexing},
    base::{DType, Result},
};
use dimwise_cuda_kernels::SORT;

/// The entries that a thread holds, as in `sort.cu`.
const ITEMS: usize = 8;
/// The bytes of the entries in the largest tile.
const TILE_BYTES: usize = 32 << 10;
/// The threads of a block that merges, or that sorts several short lines.
const THREADS: usize = 256;
/// When no more than this share of a piece is kept, sorting the leaders again takes fewer launches than merging.
const LEADING_SHARE: usize = 4;

/// Whether an `Entry` needs 64 bits for each of its halves, when they go up to `greatest`.
pub(super) fn needs_wide_entry(greatest: usize) -> bool {
    greatest >= u32::MAX as usize
}

/// The sort of the lines along one axis of an array.
struct Sorting<'a> {
    stream: &'a Stream,
    input: &'a Array,
    axis: usize,
    /// Over the other axes, in row-major order.
    lines: Walk,
    /// How many of the first entries of each line are wanted.
    kept: usize,
    entry_bytes: usize,
    defines: [(&'static str, Define); 5],
}

/// Where a launch leaves `length` results for each line.
struct Target {
    array: Array,
    length: usize,
    /// For positions, how many lines lie side by side. Entries have none.
    inner: Option<usize>,
}

impl Target {
    fn pass<'a>(&'a self, launch: &mut Launch<'a>) {
        let (entries, positions) =
            if self.inner.is_some() { (None, Some(&self.array)) } else { (Some(&self.array), None) };
        launch.structure(|target| {
            target.writes(entries).writes(positions).size(self.length).size(self.inner.unwrap_or(1));
        });
    }
}

/// What the first launch makes its keys from.
#[derive(Clone, Copy)]
enum Keys {
    Values { descending: bool },
    Indices { size: usize, wraps: bool },
}

impl Stream {
    /// `positions` may be shorter than `input` along the axis.
    pub fn run_sort(&self, input: &Array, axis: usize, descending: bool, positions: &Array) -> Result<()> {
        let is_wide = input.dtype.size_in_bytes() == 8 || needs_wide_entry(input.shape()[axis]);
        let (keys, kept) = (Keys::Values { descending }, positions.shape()[axis]);
        let inner = Some(positions.shape()[axis + 1..].iter().product());
        let target = Target { array: positions.clone(), length: kept, inner };
        Sorting::new(self, input, axis, keys, kept, is_wide).run(keys, &target)
    }

    /// For each line of the indices, the entries of the places that they name in an axis of `size`, in order.
    pub fn sorted_indices(&self, at: Indexing, size: usize, is_wide: bool) -> Result<Array> {
        let (keys, length) = (Keys::Indices { size, wraps: at.wraps }, at.index.shape()[at.axis]);
        let sorting = Sorting::new(self, at.index, at.axis, keys, length, is_wide);
        let target = sorting.new_entries(length)?;
        sorting.run(keys, &target)?;
        Ok(target.array)
    }
}

impl<'a> Sorting<'a> {
    fn new(stream: &'a Stream, input: &'a Array, axis: usize, keys: Keys, kept: usize, is_wide: bool) -> Sorting<'a> {
        let others = (0..input.layout.rank()).rev().filter(|&other| other != axis);
        let mut lines = Walk::new(input.shape(), others, &[&input.layout]);
        lines.pad_to(2);
        let defines = [
            ("T", if input.dtype == DType::Bool { DType::U8 } else { input.dtype }.into()),
            ("OF_INDICES", matches!(keys, Keys::Indices { .. }).into()),
            ("RANK", lines.rank().into()),
            ("WIDE_ENTRY", is_wide.into()),
            ("WIDE_INDEX", needs_wide_index(input.layout.numel(), &[&input.layout]).into()),
        ];
        Sorting { stream, input, axis, lines, kept, entry_bytes: if is_wide { 16 } else { 8 }, defines }
    }

    fn new_entries(&self, length: usize) -> Result<Target> {
        let array = self.stream.new_array(&[self.lines.count(), length, self.entry_bytes], DType::U8)?;
        Ok(Target { array, length, inner: None })
    }

    fn launch(&self, name: &'static str) -> Result<Launch<'a>> {
        Ok(self.stream.launch(self.stream.gpu.kernel(SORT, name, &self.defines)?))
    }

    fn run(&self, keys: Keys, target: &Target) -> Result<()> {
        let (tile, length) = (TILE_BYTES / self.entry_bytes, self.input.shape()[self.axis]);
        if length > tile && self.kept * LEADING_SHARE > tile {
            let runs = self.new_entries(length)?;
            self.sort_pieces(keys, None, tile, &runs)?;
            return self.merge(runs, tile, target);
        }
        let (mut leaders, mut length) = (None, length);
        while length > tile {
            length = length.div_ceil(tile) * self.kept;
            let fewer = self.new_entries(length)?;
            self.sort_pieces(keys, leaders.as_ref(), self.kept, &fewer)?;
            leaders = Some(fewer);
        }
        self.sort_pieces(keys, leaders.as_ref(), 0, target)
    }

    /// Sorts each piece of `leaders`, or else of the input. The results of a line's pieces start `pitch` apart.
    fn sort_pieces(&self, keys: Keys, leaders: Option<&Target>, pitch: usize, target: &Target) -> Result<()> {
        let length = leaders.map_or(self.input.shape()[self.axis], |leaders| leaders.length);
        let (lines, span) =
            (self.lines.count(), length.clamp(ITEMS, TILE_BYTES / self.entry_bytes).next_power_of_two());
        let threads = (lines.saturating_mul(span) / ITEMS).clamp(WARP, THREADS).next_power_of_two().max(span / ITEMS);
        let pieces = length.div_ceil(span);
        let tiles = lines.div_ceil(threads * ITEMS / span) * pieces;

        let mut launch = self.launch(if leaders.is_some() { "sort_entries" } else { "sort_elements" })?;
        launch.structure(|cut| {
            cut.size(lines).size(length).size(self.kept).size(tiles).size(pieces).size(pitch).value(span.ilog2());
        });
        target.pass(&mut launch);
        if let Some(leaders) = leaders {
            launch.reads(&leaders.array);
        } else {
            let step = self.input.layout.strides[self.axis] as i64;
            launch.structure(|lines| {
                lines.extents(&self.lines.sizes).strides(&self.lines.strides[0]).value(step);
            });
            launch.reads(self.input);
            match keys {
                Keys::Values { descending } => launch.value(u32::from(descending)),
                Keys::Indices { size, wraps } => launch.bounds(size, wraps).reports_bad_index("scatter", size),
            };
        }
        // SAFETY: the kernel reads `length` of each line, and writes no more of each than the target's length.
        unsafe { launch.run(self.stream.grid(tiles, threads)) }
    }

    /// Merges sorted runs that start `width` apart, until each line is one run.
    fn merge(&self, mut runs: Target, mut width: usize, target: &Target) -> Result<()> {
        let (lines, length) = (self.lines.count(), runs.length);
        let merge_pairs = |runs: &Target, width: usize, target: &Target| {
            let mut launch = self.launch("merge_runs")?;
            target.pass(&mut launch);
            launch.reads(&runs.array).size(lines).size(length).size(self.kept).size(width);
            // SAFETY: the first `kept` entries of each run are written, and the target has room for as many of theirs.
            unsafe { launch.run(self.stream.grid(lines * length.div_ceil(THREADS * ITEMS), THREADS)) }
        };
        if 2 * width < length {
            let mut spare = self.new_entries(length)?;
            while 2 * width < length {
                merge_pairs(&runs, width, &spare)?;
                (runs, spare, width) = (spare, runs, 2 * width);
            }
        }
        merge_pairs(&runs, width, target)
    }
}
