//! How rows are shared among threads. `rows.cuh` explains teams, packs and stretches.

use crate::backend::cuda::{
    runtime::{Define, Grid, Launch, Stream, WARP, address_of, is_aligned},
    strided::Walk,
};
use crate::{
    backend::Array,
    base::{DType, Layout, Result},
};
use smallvec::SmallVec;
use std::borrow::Cow;

/// As in `rows.cuh`.
const OUTER_AXES: usize = 4;
const PACK_BYTES: usize = 16;
/// Shorter rows are read an element at a time, by one variant of each kernel.
const LEAST_PACKED_WIDTH: usize = 32;
/// The most threads that hold a row. More would leave each too few registers.
const MOST_HOLDERS: usize = 512;

/// What suits a kernel.
#[derive(Clone, Copy)]
pub(super) struct Style {
    /// The most elements of an operand that a thread should hold.
    pub held: usize,
    /// Whether it passes over a row more than once, and so gains by holding it.
    pub rereads: bool,
    /// Whether rows that are too long to hold may start between packs.
    pub streams_ragged: bool,
    /// The threads of a block that has several teams.
    pub sharing: usize,
    /// The most threads that read a row by stretches.
    pub streaming: usize,
}

/// The launch of a kernel over some operands of one shape and precision, whose result is contiguous.
pub(super) struct Plan {
    pub count: usize,
    pub width: usize,
    walk: Walk,
    dtype: DType,
    lanes: usize,
    packs: usize,
    is_ragged: bool,
    is_whole: bool,
    most_threads: usize,
    team: usize,
    teams: usize,
}

impl Plan {
    /// `operands` come from [`Stream::by_rows`], and `vectors` are contiguous with an element for each column.
    pub fn new(style: Style, operands: &[&Array], vectors: &[Option<&Array>]) -> Plan {
        let (shape, dtype) = (operands[0].shape(), operands[0].dtype);
        let width = shape[shape.len() - 1];
        let mut walk = outer_walk(&operands.iter().map(|operand| &operand.layout).collect::<SmallVec<[_; 2]>>());
        walk.pad_to(OUTER_AXES);
        let count = walk.count();

        let full = PACK_BYTES / dtype.size_in_bytes();
        let full_packs = (style.held / full).min(4);
        let is_in_step = |(operand, strides): (&&Array, &_)| {
            address_of(operand).is_multiple_of(PACK_BYTES as u64) && keeps_step(&walk.sizes, strides, width, full)
        };
        let is_ragged = !width.is_multiple_of(full);
        let is_packed = width >= if is_ragged { WARP * full } else { LEAST_PACKED_WIDTH }
            && (!is_ragged || style.streams_ragged || width / full <= MOST_HOLDERS * full_packs)
            && operands.iter().zip(walk.strides.iter().map(|strides| &strides[..])).all(is_in_step)
            && vectors.iter().flatten().all(|vector| is_aligned(vector, full));
        let (lanes, packs) = match is_packed {
            true => (full, full_packs),
            false if width <= 2 * WARP => (1, 4),
            false => (1, if dtype == DType::F64 { 8 } else { 16 }),
        };
        let is_ragged = is_ragged && is_packed;

        // Two threads fill a sector of memory, and a row's edges need a thread for each element.
        let least = if is_ragged { 2 * lanes } else { lanes.min(2) };
        let wanted = (width / lanes).div_ceil(packs).max(least);
        let is_whole = style.rereads && wanted <= MOST_HOLDERS;
        let most_threads = if is_whole { MOST_HOLDERS } else { style.streaming };
        let team = if wanted <= WARP { wanted.next_power_of_two() } else { wanted.next_multiple_of(WARP) };
        let team = team.min(most_threads);
        let teams = (style.sharing / team).min(count.next_multiple_of(WARP.div_ceil(team))).max(1);
        Plan { count, width, walk, dtype, lanes, packs, is_ragged, is_whole, most_threads, team, teams }
    }

    /// The blocks that give each team one row.
    pub fn blocks(&self) -> usize {
        self.count.div_ceil(self.teams)
    }

    /// About `most` blocks or fewer, in which a thread meets the same columns in each of its rows.
    pub fn steady_blocks(&self, most: usize) -> usize {
        let period = if self.is_ragged { self.lanes } else { 1 };
        self.blocks().min((most / period).max(1) * period)
    }

    pub fn threads(&self) -> usize {
        self.team * self.teams
    }

    pub fn grid(&self, stream: &Stream, blocks: usize) -> Grid {
        Grid { threads: [self.team as u32, self.teams as u32, 1], ..stream.grid(blocks, self.threads()) }
    }

    /// Starts a launch with its `Rows`, and a `RowsOf` for each of the plan's operands.
    pub fn launch<'a>(
        &self,
        stream: &'a Stream,
        (source, name): (&'static str, &'static str),
        own: Option<(&'static str, Define)>,
        operands: &[&'a Array],
    ) -> Result<Launch<'a>> {
        let mut launch = stream.launch(stream.gpu.kernel(source, name, &self.defines(own))?);
        launch.structure(|rows| {
            rows.extents(&self.walk.sizes).size(self.count).size(self.width);
        });
        for (&operand, strides) in operands.iter().zip(&self.walk.strides) {
            launch.structure(|rows_of| {
                rows_of.reads(operand).strides(strides);
            });
        }
        Ok(launch)
    }

    pub fn defines(&self, own: Option<(&'static str, Define)>) -> SmallVec<[(&'static str, Define); 8]> {
        let shared = [
            ("STORED", self.dtype.into()),
            ("LANES", self.lanes.into()),
            ("PACKS", self.packs.into()),
            ("RAGGED", self.is_ragged.into()),
            ("WHOLE", self.is_whole.into()),
            ("THREADS", self.most_threads.into()),
            ("WIDE_INDEX", (self.count > i32::MAX as usize).into()),
        ];
        shared.into_iter().chain(own).collect()
    }
}

impl Stream {
    /// Operands of one shape, each with contiguous rows, that a [`Plan`] can walk. One is copied only if it has to be.
    pub(super) fn by_rows<'a, const N: usize>(&self, operands: [&'a Array; N]) -> Result<[Cow<'a, Array>; N]> {
        let has_rows = |array: &Array| array.layout.axes().last().is_some_and(|(size, step)| size == 1 || step == 1);
        let layouts = operands.iter().filter(|operand| has_rows(operand)).map(|operand| &operand.layout);
        let is_walkable = operands[0].layout.rank() <= OUTER_AXES + 1 || {
            let copy = Layout::contiguous(operands[0].shape());
            outer_walk(&layouts.chain([&copy]).collect::<Vec<_>>()).rank() <= OUTER_AXES
        };
        let mut ready = operands.map(Cow::Borrowed);
        for (ready, operand) in ready.iter_mut().zip(operands) {
            if !(is_walkable && has_rows(operand)) {
                *ready = self.contiguous_as(operand, operand.dtype)?;
            }
        }
        Ok(ready)
    }
}

fn outer_walk(layouts: &[&Layout]) -> Walk {
    let shape = &layouts[0].shape;
    Walk::new(shape, (0..shape.len() - 1).rev(), layouts)
}

/// Whether each row starts as far into a pack of `lanes` as it would if the rows were contiguous.
fn keeps_step(sizes: &[usize], strides: &[isize], width: usize, lanes: usize) -> bool {
    let mut contiguous = width;
    sizes.iter().zip(strides).all(|(&size, &stride)| {
        let agrees = size == 1 || (stride as usize).wrapping_sub(contiguous).is_multiple_of(lanes);
        contiguous *= size;
        agrees
    })
}
