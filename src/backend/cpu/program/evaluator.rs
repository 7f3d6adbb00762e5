//! Loads a tile's operands, runs the instructions on it, and stores the results.

use super::{
    super::{
        raw::{Place, copy_tile},
        scratch::Scratch,
        walk::{Side, Spread, Tile, Walk},
    },
    plan::{Load, Origin, Plan},
    prefetch::{Shares, share_out},
    routine::{Value, compute_type},
};
use crate::{
    backend::{Array, Input, Map},
    base::{DType, Layout},
};
use dimwise_kernels::{
    copy::positions,
    memory::OutOfMemory,
    streaming::{Stores, fence},
};
use smallvec::SmallVec;
use std::{cell::Cell, convert::Infallible};

/// From this size on, operands are unlikely to be in a near cache.
const PREFETCHED_ELEMENTS: usize = 128 << 10;

/// The layouts of the operands that need a track, in the order in which [`Launch::new`] expects them.
pub(in super::super) fn input_layouts<'a>(plan: &'a Plan, map: Map<'a>) -> impl Iterator<Item = &'a Layout> + Clone {
    plan.loads.iter().filter_map(move |load| match load.origin {
        Origin::Input(input) => match map.inputs[input] {
            Input::Array(array) => Some(&array.layout),
            Input::Iota(layout) => Some(layout),
            Input::Scalar(_) | Input::Output(_) | Input::Absent => None,
        },
        Origin::Constant(_) => None,
    })
}

/// The memory behind a track.
#[derive(Clone, Copy)]
struct Memory {
    /// `None` for an operand whose values are its positions.
    start: Option<Place>,
    spread: Spread,
}

/// A load whose value may change from tile to tile.
struct Fetch {
    load: usize,
    track: usize,
    /// Whether the value must leave the array, because it is overwritten there while it is still needed.
    must_copy: bool,
}

/// A program bound to its arrays. All threads share it.
pub(in super::super) struct Launch<'a> {
    pub walk: &'a Walk,
    plan: &'a Plan,
    map: Map<'a>,
    /// One for each track.
    memories: SmallVec<[Memory; 12]>,
    fetches: SmallVec<[Fetch; 12]>,
    /// How many of the program's outputs are stored by [`Evaluator::store`].
    stored: usize,
    /// The dense tracks whose next tile is prefetched while this one is computed.
    prefetched: SmallVec<[usize; 12]>,
    shares: Shares,
    /// How the last instruction writes, where that is straight to the only output.
    stores: Stores,
}

impl<'a> Launch<'a> {
    /// The last tracks of `walk`, which is cut, are those of [`input_layouts`], and the first are those of `outputs`.
    pub fn new(
        plan: &'a Plan,
        map: Map<'a>,
        walk: &'a Walk,
        outputs: &'a mut [&mut Array],
        stores: Stores,
    ) -> Launch<'a> {
        let stored = outputs.len();
        let stores = if stored == 1 { stores } else { Stores::Plain };
        let (memories, fetches, prefetched, shares) = Default::default();
        let mut launch = Launch { walk, plan, map, memories, fetches, stored, prefetched, shares, stores };
        let spread = |track| Memory { start: None, spread: walk.spread(track) };
        launch.memories.extend(walk.tracks.iter().map(spread));
        for (index, output) in outputs.iter_mut().enumerate() {
            debug_assert!(!output.layout.may_overlap() && output.dtype.class() == map.program.output_class(index));
            launch.memories[index].start = Some(Place::of_output(output, walk, &walk.tracks[index]));
        }
        let mut next = walk.tracks.len() - input_layouts(plan, map).count();
        for (index, load) in plan.loads.iter().enumerate() {
            let Origin::Input(input) = load.origin else { continue };
            let mut fetch = Fetch { load: index, track: next, must_copy: false };
            match map.inputs[input] {
                Input::Scalar(_) => continue,
                Input::Output(output) => {
                    assert!(output < stored, "there is no output {output} to read");
                    (fetch.track, fetch.must_copy) = (output, load.last_use > map.program.outputs[output]);
                }
                Input::Array(array) => {
                    launch.memories[next].start = Some(Place::of_input(array, walk, &walk.tracks[next]));
                    next += 1;
                }
                Input::Iota(_) => next += 1,
                Input::Absent => unreachable!("a program has no optional operands"),
            }
            launch.fetches.push(fetch);
        }
        if plan.instructions.len() > 1 && walk.shape.iter().product::<usize>() >= PREFETCHED_ELEMENTS {
            let is_dense =
                |&track: &usize| matches!(launch.memories[track], Memory { start: Some(_), spread: Spread::Dense });
            // Fetching a streamed output would undo the gain.
            let first = usize::from(stores == Stores::Streamed);
            launch.prefetched.extend((first..walk.tracks.len()).filter(is_dense));
            launch.shares = share_out(plan, launch.prefetched.len());
        }
        launch
    }

    /// Whether [`Evaluator::result`] gives an operand where it lies, and so uses no register or staging area.
    fn reads_in_place(&self) -> bool {
        let ([fetch], [load], []) = (&self.fetches[..], &self.plan.loads[..], &self.plan.instructions[..]) else {
            return false;
        };
        let Memory { start: Some(start), spread: Spread::Dense } = self.memories[fetch.track] else { return false };
        self.stored == 0 && !fetch.must_copy && start.dtype == compute_type(load.class, self.map.precision)
    }

    /// Where the tile starts in a track that has memory.
    fn place(&self, track: usize, tile: &Tile) -> Option<Place> {
        Some(self.memories[track].start?.at(self.walk.tracks[track].offset_of(tile)))
    }
}

/// What is known of one step.
#[derive(Clone, Copy)]
struct Slot {
    value: Value,
    /// Whether the value is the same in every tile, and so is never computed again.
    settled: bool,
    /// The offset of the whole tile that a load last gathered. A broadcast operand often wants the same one again.
    gathered: Option<isize>,
}

const UNKNOWN: Slot = Slot { value: Value::Uniform(0), settled: false, gathered: None };

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is read through pointers")] [u8; 64]);

const BLANK: CacheLine = CacheLine([0; 64]);

thread_local! {
    static SLOTS: Cell<Vec<Slot>> = const { Cell::new(Vec::new()) };
    static REGISTERS: Cell<Vec<CacheLine>> = const { Cell::new(Vec::new()) };
}

/// One thread's state in a launch.
pub(in super::super) struct Evaluator<'a> {
    launch: &'a Launch<'a>,
    slots: Scratch<Slot>,
    /// Room for a tile of any type on its way through a conversion, and then the registers.
    memory: Scratch<CacheLine>,
    staging_lines: usize,
    register_lines: usize,
    whole_tile: usize,
}

impl Drop for Evaluator<'_> {
    fn drop(&mut self) {
        if self.launch.stores == Stores::Streamed {
            fence();
        }
    }
}

impl<'a> Evaluator<'a> {
    /// The longest piece of a row that [`Evaluator::for_pieces`] takes.
    pub const PIECE: usize = 16;

    /// An evaluator of whole tiles.
    pub fn new(launch: &'a Launch<'a>) -> Result<Evaluator<'a>, OutOfMemory> {
        Evaluator::with_memory(launch, launch.walk.tile_len(), |lines| Scratch::try_take(&REGISTERS, lines, BLANK))
    }

    /// A far slower one, of the [pieces](Tile::pieces) of tiles. It takes no more memory than the program itself does.
    pub fn for_pieces(launch: &'a Launch<'a>) -> Evaluator<'a> {
        let take = |lines| Ok::<_, Infallible>(Scratch::take(&REGISTERS, lines, BLANK));
        let Ok(evaluator) = Evaluator::with_memory(launch, Evaluator::PIECE, take);
        evaluator
    }

    fn with_memory<E>(
        launch: &'a Launch<'a>,
        whole_tile: usize,
        take: impl FnOnce(usize) -> Result<Scratch<CacheLine>, E>,
    ) -> Result<Evaluator<'a>, E> {
        let Launch { plan, map, .. } = launch;
        let steps = map.program.steps.len();
        let mut slots = Scratch::take(&SLOTS, steps, UNKNOWN);
        slots[..steps].fill(UNKNOWN);
        for load in &plan.loads {
            let scalar = match load.origin {
                Origin::Constant(value) => value,
                Origin::Input(input) => match map.inputs[input] {
                    Input::Scalar(value) => value,
                    _ => continue,
                },
            };
            let value = Value::of_scalar(scalar, compute_type(load.class, map.precision));
            slots[load.step] = Slot { value, settled: true, gathered: None };
        }
        let held = if launch.reads_in_place() { 0 } else { whole_tile };
        let lines = |width: usize| (held * width).div_ceil(size_of::<CacheLine>());
        let (staging_lines, register_lines) = (lines(size_of::<u64>()), lines(plan.width(map.precision)));
        let memory = take(staging_lines + plan.registers * register_lines)?;
        Ok(Evaluator { launch, slots, memory, staging_lines, register_lines, whole_tile })
    }

    fn staging(&mut self, dtype: DType) -> Place {
        Place::new(self.memory.start(), dtype)
    }

    fn register(&mut self, register: usize, dtype: DType) -> Place {
        Place::new(self.memory.start().wrapping_add(self.staging_lines + register * self.register_lines), dtype)
    }

    /// Computes every step over `tile`. A result goes straight to its output where it can.
    ///
    /// # Safety
    /// The tile must be one of the walk's, or a piece of one if the evaluator is for those. No other thread may be
    /// working on its part of an output.
    pub unsafe fn evaluate(&mut self, tile: &Tile) {
        let launch = self.launch;
        for fetch in &launch.fetches {
            let load = &launch.plan.loads[fetch.load];
            if !self.slots[load.step].settled {
                // SAFETY: the caller's promises are passed on.
                unsafe { self.fetch(fetch, load, tile) };
            }
        }
        let starts: SmallVec<[Place; 12]> =
            launch.prefetched.iter().filter_map(|&track| launch.place(track, tile)).collect();
        for (index, instruction) in launch.plan.instructions.iter().enumerate() {
            let slots = &mut *self.slots;
            if slots[instruction.step].settled {
                continue;
            }
            let [a, b, c] = instruction.args;
            let args = [slots[a].value, slots[b].value, slots[c].value];
            let routine = instruction.routine(launch.map.precision);
            let dtype = compute_type(instruction.class, launch.map.precision);
            if let [Value::Uniform(_), Value::Uniform(_), Value::Uniform(_)] = args {
                // SAFETY: the arguments are values of the routine's types, and the word holds one result.
                let value = Value::written_by(dtype, |word| unsafe {
                    routine.run(&args, word.address, 1, None, Stores::Plain)
                });
                let settled = slots[a].settled && slots[b].settled && slots[c].settled;
                slots[instruction.step] = Slot { value, settled, gathered: None };
                continue;
            }
            let in_output = instruction
                .output
                .filter(|&output| output < launch.stored && launch.memories[output].spread == Spread::Dense)
                .and_then(|output| launch.place(output, tile))
                .filter(|place| place.dtype == dtype);
            let is_last = index + 1 == launch.plan.instructions.len();
            let stores = if is_last && in_output.is_some() { launch.stores } else { Stores::Plain };
            let target = in_output.unwrap_or_else(|| self.register(instruction.register, dtype));
            let ahead = launch.shares.get(index).map(|share| share.ahead(&starts, tile.len));
            // SAFETY: each argument and the target hold the tile. The plan lets a target be only a register or an
            // output whose old value no later step reads, and an argument that lies there is of the same type.
            // Nothing reads a streamed result, and dropping the evaluator fences it.
            unsafe { routine.run(&args, target.address, tile.len, ahead.as_ref(), stores) };
            self.slots[instruction.step].value = Value::Each(target.address);
        }
    }

    /// # Safety
    /// As for [`Evaluator::evaluate`].
    unsafe fn fetch(&mut self, fetch: &Fetch, load: &Load, tile: &Tile) {
        let dtype = compute_type(load.class, self.launch.map.precision);
        let (track, memory) = (&self.launch.walk.tracks[fetch.track], self.launch.memories[fetch.track]);
        let offset = track.offset_of(tile);
        let (register, source) = (self.register(fetch.load, dtype), memory.start.map(|start| start.at(offset)));
        let gathered = (tile.len == self.whole_tile).then_some(offset);
        let mut slot = Slot { value: Value::Each(register.address), settled: false, gathered };
        // SAFETY: the launch checked that the track stays within its buffer. A register and the staging area each
        // hold a tile, and lie apart from every array.
        unsafe {
            match (source, memory.spread) {
                (Some(source), Spread::Dense) if source.dtype == dtype && !fetch.must_copy => {
                    slot.value = Value::Each(source.address);
                }
                _ if gathered.is_some() && self.slots[load.step].gathered == gathered => return,
                (Some(source), Spread::Uniform) => {
                    slot.value = Value::written_by(dtype, |word| source.convert_to(word, 1));
                    slot.settled = track.strides.iter().all(|&stride| stride == 0);
                }
                (Some(source), Spread::Dense) => source.convert_to(register, tile.len),
                (Some(source), Spread::Scattered) if source.dtype == dtype => {
                    copy_tile(tile, (source, Side::Track(track)), (register, Side::Dense));
                }
                (Some(source), Spread::Scattered) => {
                    let staging = self.staging(source.dtype);
                    copy_tile(tile, (source, Side::Track(track)), (staging, Side::Dense));
                    staging.convert_to(register, tile.len);
                }
                (None, _) => {
                    assert!(dtype == DType::I64, "positions are integers");
                    let target = std::slice::from_raw_parts_mut(register.address.cast(), tile.len);
                    positions(&tile.copy_axes(Side::Track(track), Side::Dense), offset as i64, target);
                }
            }
        }
        self.slots[load.step] = slot;
    }

    /// Stores the results that are not yet in their outputs.
    ///
    /// # Safety
    /// `tile` must be the one that was just evaluated, under the same promises.
    pub unsafe fn store(&mut self, tile: &Tile) {
        let launch = self.launch;
        for output in 0..launch.stored {
            let value = self.slots[launch.map.program.outputs[output]].value;
            let source = value.place(compute_type(launch.map.program.output_class(output), launch.map.precision));
            let Some(target) = launch.place(output, tile).filter(|target| target.address != source.address) else {
                continue;
            };
            let track = Side::Track(&launch.walk.tracks[output]);
            let staging = self.staging(target.dtype);
            // SAFETY: the launch checked that the track stays within its buffer. The value lies in a register, an
            // input or another output, and the staging area holds a tile.
            unsafe {
                match (value, launch.memories[output].spread) {
                    (Value::Uniform(_), _) => {
                        source.convert_to(staging, 1);
                        copy_tile(tile, (staging, Side::Uniform), (target, track));
                    }
                    (_, Spread::Dense) => source.convert_to(target, tile.len),
                    _ if source.dtype == target.dtype => copy_tile(tile, (source, Side::Dense), (target, track)),
                    _ => {
                        source.convert_to(staging, tile.len);
                        copy_tile(tile, (staging, Side::Dense), (target, track));
                    }
                }
            }
        }
    }

    /// Tile `index` and the first result over it, in its compute type, for a launch that has no outputs.
    pub fn result<T: bytemuck::Pod>(&mut self, index: usize) -> (Tile, &[T]) {
        let Launch { map, walk, stored, .. } = self.launch;
        let (tile, dtype) = (walk.tile(index), compute_type(map.program.output_class(0), map.precision));
        assert!(*stored == 0 && size_of::<T>() == dtype.size_in_bytes());
        // SAFETY: every index gives one of the walk's tiles, and there is no output. The values are the tile's, in the
        // staging area, a register or an input, none of which changes while `self` is borrowed.
        unsafe {
            self.evaluate(&tile);
            let address = match self.slots[map.program.outputs[0]].value {
                Value::Each(address) => address,
                uniform => {
                    let staging = self.staging(dtype);
                    copy_tile(&tile, (uniform.place(dtype), Side::Uniform), (staging, Side::Dense));
                    staging.address
                }
            };
            let values = std::slice::from_raw_parts(address.cast(), tile.len);
            (tile, values)
        }
    }
}
