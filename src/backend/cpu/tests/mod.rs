//! Holds the back end, through the seam, against naive loops on seeded random layouts, types and sizes.

mod index;
mod lines;
mod map;
mod reduce;

use super::{CpuBackend, memory::new_array};
use crate::{
    backend::{Array, Backend, Distribution, Input, Kernel, Random},
    base::{Class, DType, DType::*, ErrorKind, Layout, Result, Scalar, SliceRange},
};
use dimwise_kernels::{Isa, random::philox};
use half::{bf16, f16};

const DTYPES: [DType; 9] = [F64, F32, F16, BF16, I64, I32, U32, U8, Bool];

fn compute<const N: usize>(kernel: Kernel, inputs: [&Array; N], output: &mut Array) -> Result<()> {
    CpuBackend.run(&kernel, &inputs.map(Input::Array), &mut [output])
}

fn fill(random: Random, output: &mut Array) {
    CpuBackend.run(&Kernel::Random(random.distribution), &random.inputs(), &mut [output]).unwrap();
}

/// Shapes that reach short rows, SIMD tails, several tiles, transposed squares and threads.
const LARGE_SHAPES: [&[usize]; 10] = [
    &[40_001],
    &[3000, 3],
    &[3, 3000],
    &[131, 257],
    &[2, 17_000],
    &[5, 67, 70],
    &[700, 2, 3],
    &[300, 33],
    &[3, 5, 40, 9],
    &[2, 3, 2, 3, 2, 3, 2, 9],
];

/// The seeded choices of one case.
struct Case {
    seed: u64,
    draws: u64,
}

/// Runs `count` cases, taking the instruction sets in turn.
fn for_each_case(count: u64, body: impl Fn(&mut Case)) {
    let sets: Vec<Isa> = Isa::available().collect();
    for (seed, isa) in (0..count).zip(sets.iter().cycle()) {
        isa.scope(|| body(&mut Case { seed, draws: 0 }));
    }
}

impl Case {
    fn below(&mut self, bound: usize) -> usize {
        self.draws += 1;
        philox(self.seed, 0, self.draws)[0] as usize % bound
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// The usual precision of `class`, or as often any of them.
    fn dtype(&mut self, class: Class) -> DType {
        let of_class: Vec<DType> = DTYPES.into_iter().filter(|dtype| dtype.class() == class).collect();
        if self.one_in(2) { class.default_dtype() } else { self.pick(&of_class) }
    }

    fn shape(&mut self, least_rank: usize) -> Vec<usize> {
        if self.one_in(6) {
            return self.pick(&LARGE_SHAPES).to_vec();
        }
        (0..least_rank + self.below(4 - least_rank)).map(|_| self.pick(&[1, 2, 3, 5, 8, 17, 33])).collect()
    }

    /// A layout without overlap, and the length of its buffer. It may be permuted, offset, stepped and reversed.
    fn layout(&mut self, shape: &[usize]) -> (Layout, usize) {
        if self.one_in(3) {
            let offset = self.below(4);
            return (Layout { offset, ..Layout::contiguous(shape) }, offset + shape.iter().product::<usize>());
        }
        let mut order: Vec<usize> = (0..shape.len()).rev().collect();
        if self.one_in(2) {
            (1..order.len()).for_each(|last| order.swap(last, self.below(last + 1)));
        }
        // Padding every axis of a high rank would make a huge buffer.
        let (mut ranges, mut sizes) = (Vec::new(), Vec::new());
        for &len in shape {
            let (step, margin) =
                if self.one_in(shape.len() + 1) { (self.pick(&[1, -1, 2, -2]), self.below(2)) } else { (1isize, 0) };
            let reach = len.saturating_sub(1) * step.unsigned_abs();
            ranges.push(SliceRange { start: if step < 0 { margin + reach } else { margin }, len, step });
            sizes.push(margin + reach + 1);
        }
        let mut layout = Layout::dense(&sizes, order.into_iter());
        ranges.into_iter().enumerate().for_each(|(axis, range)| layout.narrow(axis, range));
        (layout, sizes.iter().product())
    }

    /// A buffer of values drawn from a few hundred of `value`'s, under `layout`.
    fn filled(&mut self, (layout, len): (Layout, usize), dtype: DType, value: impl Fn(&mut Case) -> Scalar) -> Array {
        let palette: Vec<Vec<u8>> = (0..len.min(251)).map(|_| encode(value(self), dtype)).collect();
        let mut state = self.below(1 << 30);
        let mut bytes = Vec::with_capacity(len * dtype.size_in_bytes());
        for _ in 0..len {
            state = (state * 1_103_515_245 + 12_345) % (1 << 31);
            bytes.extend_from_slice(&palette[(state >> 8) % palette.len()]);
        }
        Array { buffer: CpuBackend.upload(&bytes).unwrap(), layout, dtype }
    }

    /// Small quarters, whose sums are exact; integers that wrap narrow types; or truth values.
    fn scalar(&mut self, class: Class) -> Scalar {
        match class {
            Class::Float | Class::Complex => Scalar::Float((self.below(65) as f64 - 32.0) / 4.0),
            Class::Int => Scalar::Int(self.below(700) as i64 - 300),
            Class::Bool => Scalar::Bool(self.one_in(2)),
        }
    }

    fn array(&mut self, shape: &[usize], dtype: DType) -> Array {
        let layout = self.layout(shape);
        self.filled(layout, dtype, |case| case.scalar(dtype.class()))
    }

    fn contiguous(&mut self, shape: &[usize], dtype: DType) -> Array {
        let layout = Layout { offset: self.below(3), ..Layout::contiguous(shape) };
        let len = layout.offset + layout.numel();
        self.filled((layout, len), dtype, |case| case.scalar(dtype.class()))
    }

    /// A shape that broadcasts to `shape`, and is often the same.
    fn narrower(&mut self, shape: &[usize]) -> Vec<usize> {
        if !self.one_in(3) {
            return shape.to_vec();
        }
        shape[self.below(2).min(shape.len())..].iter().map(|&size| if self.one_in(2) { 1 } else { size }).collect()
    }

    /// An array of `shape` in any layout, broadcast ones included. Some hold a few NaNs and infinities.
    fn operand(&mut self, shape: &[usize], dtype: DType) -> Array {
        let (own, has_specials) = (self.narrower(shape), dtype.is_float() && self.one_in(4));
        let layout = self.layout(&own);
        let array = self.filled(layout, dtype, |case| match has_specials && case.one_in(60) {
            true => Scalar::Float(case.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0])),
            false => case.scalar(dtype.class()),
        });
        array.view(array.layout.expanded(shape))
    }
}

/// The bytes that storing `value` as `dtype` leaves.
fn encode(value: Scalar, dtype: DType) -> Vec<u8> {
    macro_rules! bytes_as {
        ($type:ty) => {
            match value {
                Scalar::Float(real) => (real as $type).to_ne_bytes().to_vec(),
                other => (other.to_i64() as $type).to_ne_bytes().to_vec(),
            }
        };
    }
    match dtype {
        F64 => bytes_as!(f64),
        F32 => bytes_as!(f32),
        F16 => f16::from_f64(value.to_f64()).to_ne_bytes().to_vec(),
        BF16 => bf16::from_f64(value.to_f64()).to_ne_bytes().to_vec(),
        I64 => bytes_as!(i64),
        I32 => bytes_as!(i32),
        U32 => bytes_as!(u32),
        U8 => bytes_as!(u8),
        Bool => vec![u8::from(value.to_f64() != 0.0)],
        DType::C128 | DType::C64 => unreachable!("a device sees only the planes"),
    }
}

fn decode(bytes: &[u8], dtype: DType) -> Scalar {
    use bytemuck::pod_read_unaligned as read;
    match dtype {
        F64 => read::<f64>(bytes).into(),
        F32 => read::<f32>(bytes).into(),
        F16 => read::<f16>(bytes).into(),
        BF16 => read::<bf16>(bytes).into(),
        I64 => read::<i64>(bytes).into(),
        I32 => read::<i32>(bytes).into(),
        U32 => read::<u32>(bytes).into(),
        U8 => bytes[0].into(),
        Bool => [false, true][usize::from(bytes[0])].into(),
        DType::C128 | DType::C64 => unreachable!("a device sees only the planes"),
    }
}

/// `value` after being stored as `dtype`.
fn stored(value: Scalar, dtype: DType) -> Scalar {
    match (value, dtype) {
        (Scalar::Float(real), F32) => Scalar::Float(f64::from(real as f32)),
        (Scalar::Float(_), F64) | (Scalar::Int(_), I64) | (Scalar::Bool(_), Bool) => value,
        _ => decode(&encode(value, dtype), dtype),
    }
}

/// Where each element of `layout`, broadcast to `shape`, lies, in row-major order.
fn positions(layout: &Layout, shape: &[usize]) -> Vec<isize> {
    layout.expanded(shape).axes().fold(vec![layout.offset as isize], |starts, (size, stride)| {
        starts.iter().flat_map(|start| (0..size as isize).map(move |index| start + index * stride)).collect()
    })
}

/// Every element of the buffer, whatever the layout.
fn whole_buffer(array: &Array) -> Vec<Scalar> {
    array.elements::<u8>().chunks(array.dtype.size_in_bytes()).map(|bytes| decode(bytes, array.dtype)).collect()
}

fn values_as(array: &Array, shape: &[usize]) -> Vec<Scalar> {
    let buffer = whole_buffer(array);
    positions(&array.layout, shape).into_iter().map(|position| buffer[position as usize]).collect()
}

fn values(array: &Array) -> Vec<Scalar> {
    values_as(array, array.shape())
}

/// Checks that `output` holds `expected` as its type stores them, and that the rest of its buffer is as `before`.
#[track_caller]
fn assert_written(case: &Case, output: &Array, mut before: Vec<Scalar>, expected: &[Scalar]) {
    let positions = positions(&output.layout, output.shape());
    assert_eq!(positions.len(), expected.len(), "seed {}", case.seed);
    for (position, &value) in positions.into_iter().zip(expected) {
        before[position as usize] = stored(value, output.dtype);
    }
    for (position, (found, wanted)) in whole_buffer(output).into_iter().zip(before).enumerate() {
        let agree = found == wanted || (found.to_f64().is_nan() && wanted.to_f64().is_nan());
        assert!(agree, "seed {}: {found} is not {wanted} at {position} of {:?}", case.seed, output.layout);
    }
}

/// The greater of two values of one kind, or the lesser. NaN wins either way, and the first wins a tie.
fn extreme(first: Scalar, second: Scalar, greatest: bool) -> Scalar {
    if beats(second, first, greatest) { second } else { first }
}

fn beats(value: Scalar, best: Scalar, greatest: bool) -> bool {
    let ordering = match (value, best) {
        (Scalar::Int(value), Scalar::Int(best)) => value.partial_cmp(&best),
        _ => value.to_f64().partial_cmp(&best.to_f64()),
    };
    ordering.map_or(!best.to_f64().is_nan(), |ordering| if greatest { ordering.is_gt() } else { ordering.is_lt() })
}

fn add(left: Scalar, right: Scalar) -> Scalar {
    match left {
        Scalar::Float(left) => Scalar::Float(left + right.to_f64()),
        _ => Scalar::Int(left.to_i64().wrapping_add(right.to_i64())).cast(left.class()),
    }
}

fn multiply(left: Scalar, right: Scalar) -> Scalar {
    match left {
        Scalar::Float(left) => Scalar::Float(left * right.to_f64()),
        _ => Scalar::Int(left.to_i64().wrapping_mul(right.to_i64())).cast(left.class()),
    }
}

/// One value, broadcast to `shape`.
fn constant(value: f64, dtype: DType, shape: &[usize]) -> Array {
    let buffer = CpuBackend.upload(&encode(Scalar::Float(value), dtype)).unwrap();
    Array { buffer, layout: Layout::contiguous(&[]).expanded(shape), dtype }
}

#[test]
fn uploaded_bytes_come_back() {
    for len in [0, 1, 128, 129, 3 << 20] {
        let bytes: Vec<u8> = (0..=250).cycle().take(len + 1).collect();
        let buffer = CpuBackend.upload(&bytes[1..]).unwrap();
        let mut back = vec![0; len];
        CpuBackend.download(&Array { buffer, layout: Layout::contiguous(&[len]), dtype: U8 }, &mut back).unwrap();
        assert!(back == bytes[1..], "{len} bytes");
    }
}

#[test]
fn a_petabyte_is_a_fault() {
    let error = CpuBackend.alloc(1 << 50).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Fault);
    assert_eq!(error.to_string(), "out of memory: the cpu cannot allocate 1125899906842624 bytes");
}

#[test]
fn random_numbers_do_not_depend_on_how_they_are_split() {
    let draw = |distribution, dtype, len| {
        let mut output = new_array(&[len], dtype).unwrap();
        fill(Random { key: 3, stream: 4, distribution }, &mut output);
        values(&output)
    };
    for dtype in [F64, F32, F16, BF16] {
        let uniform = draw(Distribution::Uniform, dtype, 100_000);
        assert!(uniform.iter().all(|value| (0.0..1.0).contains(&value.to_f64())), "{dtype}");
        assert_eq!(uniform[..30_001], draw(Distribution::Uniform, dtype, 30_001));
        let normal = draw(Distribution::Normal, dtype, 50_001);
        assert_eq!(normal[..9999], draw(Distribution::Normal, dtype, 9999));
        let variance = normal.iter().map(|value| value.to_f64().powi(2)).sum::<f64>() / 50_001.0;
        assert!((variance - 1.0).abs() < 0.03, "{dtype}: {variance}");
    }
    assert_eq!(draw(Distribution::Bits, I64, 20_000)[..777], draw(Distribution::Bits, I64, 777));
}
