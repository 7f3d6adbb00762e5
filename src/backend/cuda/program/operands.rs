//! What a program is launched with, and the kernel that suits that.

use super::print::print;
use crate::{
    backend::{
        Array, Input, Map,
        cuda::{
            runtime::{Define, Gpu, Kernel, Launch, is_aligned, kept, with_defines},
            strided::Walk,
        },
    },
    base::{Class, DType, Layout, Result, error},
    ir::Step,
};
use dimwise_cuda_kernels::BEFORE_PROGRAM;
use smallvec::SmallVec;
use std::{collections::HashMap, sync::RwLock};

/// More than this many lanes only lengthen the code.
const MOST_LANES: usize = 8;
/// Their tiles must fit in the 48 KB of static shared memory.
const MOST_TRANSPOSED: usize = 4;

/// One of the operand types of `operands.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Access {
    /// The program does not read it.
    Unused,
    Uniform,
    Counter,
    /// It is read through this output.
    Output(usize),
    Memory(Reading, DType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reading {
    Strided,
    Broadcast,
    Packed,
    Transposed,
}

/// All that sets one kernel of a program apart from another.
#[derive(PartialEq, Eq, Hash)]
struct Variant {
    gpu: usize,
    name: &'static str,
    precision: DType,
    defines: SmallVec<[(&'static str, Define); 10]>,
    /// The inputs, and then the outputs.
    accesses: SmallVec<[Access; 12]>,
}

type Variants = RwLock<HashMap<Variant, &'static Kernel>>;

/// An operand that has strides. A [`Walk`] over [`Operands::layouts`] lists them in the same order.
struct Track<'a> {
    operand: usize,
    layout: &'a Layout,
    array: Option<&'a Array>,
}

pub(in super::super) struct Operands<'a> {
    map: Map<'a>,
    /// The inputs, and then the outputs.
    accesses: SmallVec<[Access; 12]>,
    tracks: SmallVec<[Track<'a>; 8]>,
}

impl<'a> Operands<'a> {
    /// At first, all memory is read and written by its strides.
    pub fn new(map: Map<'a>, outputs: impl IntoIterator<Item = &'a Array>) -> Self {
        let mut accesses = SmallVec::from_elem(Access::Unused, map.inputs.len());
        for (step, _) in &map.program.steps {
            if let Step::Input(input) = *step {
                accesses[input] = match map.inputs[input] {
                    Input::Array(array) => Access::Memory(Reading::Strided, array.dtype),
                    Input::Scalar(_) => Access::Uniform,
                    Input::Iota(_) => Access::Counter,
                    Input::Output(output) => Access::Output(output),
                    Input::Absent => unreachable!("a program has no optional operands"),
                };
            }
        }
        let mut tracks = SmallVec::new();
        for (operand, input) in map.inputs.iter().enumerate().filter(|&(input, _)| accesses[input] != Access::Unused) {
            match *input {
                Input::Array(array) => tracks.push(Track { operand, layout: &array.layout, array: Some(array) }),
                Input::Iota(layout) => tracks.push(Track { operand, layout, array: None }),
                Input::Scalar(_) | Input::Output(_) | Input::Absent => {}
            }
        }
        for output in outputs {
            tracks.push(Track { operand: accesses.len(), layout: &output.layout, array: Some(output) });
            accesses.push(Access::Memory(Reading::Strided, output.dtype));
        }
        Operands { map, accesses, tracks }
    }

    pub fn layouts(&self) -> SmallVec<[&'a Layout; 8]> {
        self.tracks.iter().map(|track| track.layout).collect()
    }

    /// The tracks of the inputs that are memory, each with its array.
    pub fn input_arrays(&self) -> impl Iterator<Item = (usize, &'a Array)> {
        let inputs = self.tracks.iter().take_while(|track| track.operand < self.map.inputs.len());
        inputs.enumerate().filter_map(|(position, track)| Some((position, track.array?)))
    }

    pub fn output_tracks(&self) -> std::ops::Range<usize> {
        self.tracks.len() - (self.accesses.len() - self.map.inputs.len())..self.tracks.len()
    }

    /// Moves neighbours along axis 0 together, if each of the `leading` tracks allows that, and gives how many.
    pub fn vectorise(&mut self, walk: &Walk, leading: std::ops::Range<usize>) -> usize {
        let moving = self.tracks.iter().zip(&walk.strides).filter(|(_, strides)| strides[0] != 0);
        let widest = moving.filter_map(|(track, _)| Some(track.array?.dtype.size_in_bytes())).max();
        let lanes = MOST_LANES.min(16 / widest.unwrap_or(16));
        let is_packed = |track: usize| {
            let strides = &walk.strides[track];
            strides[0] == 1
                && strides[1..].iter().all(|stride| stride.unsigned_abs().is_multiple_of(lanes))
                && self.tracks[track].array.is_some_and(|array| is_aligned(array, lanes))
        };
        if walk.sizes[0] < lanes || leading.is_empty() || !leading.into_iter().all(is_packed) {
            return 1;
        }
        for (position, track) in self.tracks.iter().enumerate() {
            if let Access::Memory(reading, _) = &mut self.accesses[track.operand] {
                if is_packed(position) {
                    *reading = Reading::Packed;
                } else if walk.strides[position][0] == 0 {
                    *reading = Reading::Broadcast;
                }
            }
        }
        lanes
    }

    /// Reads through tiles the inputs whose neighbours lie along axis 1 and not along axis 0.
    pub fn transpose(&mut self, walk: &Walk) {
        let is_across = |strides: &[isize]| strides[0].unsigned_abs() > 1 && strides[1].unsigned_abs() == 1;
        let across = self.input_arrays().filter(|&(track, _)| is_across(&walk.strides[track]));
        for (track, array) in across.take(MOST_TRANSPOSED).collect::<SmallVec<[_; MOST_TRANSPOSED]>>() {
            self.accesses[self.tracks[track].operand] = Access::Memory(Reading::Transposed, array.dtype);
        }
    }

    /// The kernel `name` of `source`, for this program and these operands.
    pub fn kernel(
        &self,
        gpu: &Gpu,
        source: &'static str,
        name: &'static str,
        defines: &[(&'static str, Define)],
    ) -> Result<&'static Kernel> {
        let Map { program, precision, .. } = self.map;
        let variant =
            Variant { gpu: gpu.ordinal, name, precision, defines: defines.into(), accesses: self.accesses.clone() };
        kept(program.kernels::<Variants>(), variant, || {
            let printed = print(program, precision, &self.accesses);
            let text = with_defines(defines, &[BEFORE_PROGRAM, &printed, source].concat());
            gpu.kernel_of_source(&text, name).map_err(|cause| error!(Fault, "{cause}"))
        })
    }

    /// Gives the kernel's `Operands`.
    pub fn pass<'l>(&'l self, launch: &mut Launch<'l>, walk: &Walk) {
        let mut tracks = self.tracks.iter().zip(&walk.strides);
        launch.structure(|launch| {
            for (operand, access) in self.accesses.iter().enumerate() {
                let input = self.map.inputs.get(operand);
                if let (Access::Uniform, Some(Input::Scalar(value))) = (access, input) {
                    launch.structure(|launch| {
                        match computed_type(self.map.program.inputs[operand], self.map.precision) {
                            DType::F64 => launch.value(value.to_f64()),
                            DType::F32 => launch.value(value.to_f64() as f32),
                            DType::Bool => launch.value(value.to_i64() != 0),
                            _ => launch.value(value.to_i64()),
                        };
                    });
                } else if matches!(access, Access::Counter | Access::Memory(..))
                    && let Some((track, strides)) = tracks.next()
                {
                    match (track.array, input) {
                        (None, _) => launch.value(track.layout.offset.cast_signed() as i64),
                        (Some(array), Some(_)) => launch.reads(array),
                        (Some(array), None) => launch.writes(array),
                    }
                    .strides(strides);
                }
            }
        });
    }

    /// The type of the program's first result.
    pub fn result_type(&self) -> DType {
        computed_type(self.map.program.output_class(0), self.map.precision)
    }
}

pub(super) fn computed_type(class: Class, precision: DType) -> DType {
    if class == Class::Float { precision } else { class.default_dtype() }
}
