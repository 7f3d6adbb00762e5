//! Random strided operands, for the tests of every kernel that takes them.

use half::{bf16, f16};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Elements, Operand};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Multiples of 1/64 in `-1..1`, which every float format holds exactly.
pub fn values(len: usize, seed: u64) -> Vec<f64> {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 57) as f64 / 64.0 - 1.0
    };
    (0..len).map(|_| next()).collect()
}

/// How an operand lies in its buffer.
#[derive(Clone, Debug)]
pub struct Arrangement {
    pub transposed: bool,
    /// For each axis from the last: the step between its elements, where 0 broadcasts it.
    pub steps: [isize; 4],
    /// Unused elements at the start of the buffer and after each axis.
    pub gap: usize,
    pub seed: u64,
}

pub fn arrangement() -> impl Strategy<Value = Arrangement> {
    let step = |ordinary: u32| prop_oneof![ordinary => Just(1), 2 => Just(0), 1 => Just(-1), 1 => Just(2)];
    (any::<bool>(), [step(16), step(16), step(4), step(4)], prop_oneof![Just(0), 0..4usize], any::<u64>())
        .prop_map(|(transposed, steps, gap, seed)| Arrangement { transposed, steps, gap, seed })
}

/// The same strided values in every format.
pub struct Sample {
    pub shape: Vec<usize>,
    pub offset: usize,
    pub strides: Vec<isize>,
    pub doubles: Vec<f64>,
    singles: Vec<f32>,
    halves: Vec<f16>,
    brain_halves: Vec<bf16>,
}

impl Sample {
    pub fn new(shape: &[usize], arrangement: &Arrangement) -> Self {
        Self::mapped(shape, arrangement, |value| value)
    }

    /// With `function` applied to each random value.
    pub fn mapped(shape: &[usize], arrangement: &Arrangement, function: impl Fn(f64) -> f64) -> Self {
        let mut innermost_first: Vec<_> = (0..shape.len()).rev().zip(arrangement.steps).collect();
        if arrangement.transposed {
            innermost_first.swap(0, 1);
        }
        let (mut offset, mut strides, mut span) = (0, vec![0; shape.len()], 1);
        for (axis, step) in innermost_first {
            strides[axis] = step * span as isize;
            offset += if step < 0 { shape[axis].saturating_sub(1) * span } else { 0 };
            span = span * (shape[axis] * step.unsigned_abs()).max(1) + arrangement.gap;
        }
        let doubles: Vec<_> = values(span, arrangement.seed).into_iter().map(function).collect();
        Self {
            shape: shape.to_vec(),
            offset: offset + arrangement.gap,
            strides,
            singles: doubles.iter().map(|&value| value as f32).collect(),
            halves: doubles.iter().map(|&value| f16::from_f64(value)).collect(),
            brain_halves: doubles.iter().map(|&value| bf16::from_f64(value)).collect(),
            doubles,
        }
    }

    /// The values in row-major order.
    pub fn dense(&self) -> Vec<f64> {
        let positions =
            self.shape.iter().zip(&self.strides).fold(vec![self.offset as isize], |starts, (&size, stride)| {
                starts.iter().flat_map(|start| (0..size as isize).map(move |index| start + index * stride)).collect()
            });
        positions.into_iter().map(|position| self.doubles[position as usize]).collect()
    }

    pub fn f64(&self) -> Operand<'_, f64> {
        Operand { data: self.doubles[..].into(), offset: self.offset, strides: &self.strides }
    }

    pub fn f32(&self, storage: Storage) -> Operand<'_, f32> {
        let data: Elements<f32> = match storage {
            Storage::F32 => self.singles[..].into(),
            Storage::F16 => self.halves[..].into(),
            Storage::BF16 => self.brain_halves[..].into(),
        };
        Operand { data, offset: self.offset, strides: &self.strides }
    }
}

/// The format of an operand that is read as `f32`.
#[derive(Clone, Copy, Debug)]
pub enum Storage {
    F32,
    F16,
    BF16,
}

pub fn storage() -> impl Strategy<Value = Storage> {
    prop_oneof![3 => Just(Storage::F32), 1 => Just(Storage::F16), 1 => Just(Storage::BF16)]
}

/// Asserts that each value is within `tolerance` of the expected one, relative to the larger of it and 1.
#[track_caller]
pub fn assert_close<T: crate::Float>(what: &str, actual: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    for (position, (actual, &expected)) in actual.iter().map(|value| value.as_()).zip(expected).enumerate() {
        let close = actual == expected || (actual - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(close, "{what}: element {position} is {actual}, not {expected}");
    }
}
