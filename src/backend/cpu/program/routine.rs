//! One primitive's SIMD routine, behind an interface that is the same for every type.

use super::super::raw::Place;
use crate::{
    base::{Class, DType, Scalar},
    ir::{CpuRoutine, Primitive},
};
use dimwise_kernels::elementwise::{
    Ahead, Binary, Comparison, Compute, FloatBinary, FloatCompute, FloatUnary, IntBinary, Operand, Select, Ternary,
    Unary, WithProduct, mask_not,
};
use dimwise_kernels::streaming::Stores;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// The type that values of `class` are computed in.
pub(in super::super) fn compute_type(class: Class, precision: DType) -> DType {
    match class {
        Class::Float if precision == DType::F64 => DType::F64,
        Class::Float => DType::F32,
        Class::Int => DType::I64,
        Class::Bool | Class::Complex => class.default_dtype(),
    }
}

/// What one step of a program is over a tile, in its compute type.
#[derive(Clone, Copy)]
pub(in super::super) enum Value {
    /// The same for every element. The value is in the word's first bytes.
    Uniform(u64),
    /// The address of consecutive values, one for each element.
    Each(*const u8),
}

// SAFETY: it is only an address. Whoever reads through it vouches that no other thread writes there.
unsafe impl Sync for Value {}

impl Value {
    pub fn of_scalar(scalar: Scalar, dtype: DType) -> Value {
        Value::Uniform(match dtype {
            DType::F32 => bytemuck::cast([scalar.to_f64() as f32, 0.0]),
            DType::F64 => scalar.to_f64().to_bits(),
            DType::Bool => u64::from(scalar.to_i64() != 0).to_le(),
            _ => scalar.to_i64().cast_unsigned(),
        })
    }

    /// The uniform value that `write` leaves at the place that it is given.
    pub fn written_by(dtype: DType, write: impl FnOnce(Place)) -> Value {
        let mut word = 0u64;
        write(Place::new(&raw mut word, dtype));
        Value::Uniform(word)
    }

    /// Where the first value is, for as long as this is borrowed.
    pub fn place(&self, dtype: DType) -> Place {
        match self {
            Value::Uniform(word) => Place::new(word, dtype),
            Value::Each(address) => Place::new(*address, dtype),
        }
    }

    /// # Safety
    /// Unless it is uniform or at `output`, this must be `len` values of `T` that nothing writes meanwhile.
    #[inline(always)]
    unsafe fn operand<'a, T: Compute>(self, output: *mut u8, len: usize) -> Operand<'a, T> {
        match self {
            Value::Uniform(word) => Operand::Uniform(bytemuck::cast_slice(&[word])[0]),
            Value::Each(address) if address == output => Operand::Output,
            // SAFETY: the caller vouches for the values.
            Value::Each(address) => Operand::Slice(unsafe { from_raw_parts(address.cast(), len) }),
        }
    }
}

/// A routine whose first argument is of `T`.
pub(in super::super) enum Typed<T> {
    Unary(Unary<T>),
    Binary(Binary<T>),
    Compare(Binary<T, u8>),
    /// "Not equal", against zero.
    NonZero(Binary<T, u8>),
    Select(Select<T>),
    Ternary(Ternary<T>),
}

pub(in super::super) enum Routine {
    F32(Typed<f32>),
    F64(Typed<f64>),
    Int(Typed<i64>),
    Mask(Typed<u8>),
    /// Changes the compute type, by way of a narrower type if there is one.
    Cast {
        from: DType,
        through: Option<DType>,
        to: DType,
    },
}

impl Routine {
    /// The routine for `primitive`, whose first argument is of `class`, on the current instruction set.
    pub fn new(primitive: Primitive, class: Class, precision: DType) -> Routine {
        let from = compute_type(class, precision);
        match (primitive, from) {
            (Primitive::Cast(dtype), _) if dtype != DType::Bool => {
                let to = compute_type(dtype.class(), precision);
                Routine::Cast { from, through: (dtype != to && dtype != DType::F64).then_some(dtype), to }
            }
            (_, DType::F32) => Routine::F32(Typed::new(primitive, float_routine)),
            (_, DType::F64) => Routine::F64(Typed::new(primitive, float_routine)),
            (_, DType::Bool) => Routine::Mask(Typed::new(primitive, |routine| match routine {
                CpuRoutine::MaskNot => Some(Typed::Unary(mask_not())),
                CpuRoutine::MaskBinary(op) => Some(Typed::Binary(op.routine())),
                _ => None,
            })),
            _ => Routine::Int(Typed::new(primitive, |routine| match routine {
                CpuRoutine::IntUnary(op) => Some(Typed::Unary(op.routine())),
                CpuRoutine::IntBinary(op) => Some(Typed::Binary(op.routine())),
                _ => None,
            })),
        }
    }

    /// The routine for a float product and the sum or difference that it goes into.
    pub fn with_product(op: WithProduct, precision: DType) -> Routine {
        match precision {
            DType::F64 => Routine::F64(Typed::Ternary(f64::with_product(op))),
            _ => Routine::F32(Typed::Ternary(f32::with_product(op))),
        }
    }

    pub fn can_stream(&self) -> bool {
        match self {
            Routine::F32(routine) => routine.can_stream(),
            Routine::F64(routine) => routine.can_stream(),
            Routine::Int(_) | Routine::Mask(_) | Routine::Cast { .. } => false,
        }
    }

    /// Computes `len` results from as many of `args` as the primitive takes.
    ///
    /// # Safety
    /// `output` must be valid for writing the results, and the arguments must be of the routine's types and valid for
    /// reading. Each lies apart from the output, or else exactly at it and is of its type. A cast of a uniform value
    /// gives one result. Streamed stores need their fence.
    #[inline]
    pub unsafe fn run(&self, args: &[Value; 3], output: *mut u8, len: usize, ahead: Option<&Ahead>, stores: Stores) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match *self {
                Routine::F32(ref routine) => routine.run(args, output, len, ahead, stores),
                Routine::F64(ref routine) => routine.run(args, output, len, ahead, stores),
                Routine::Int(ref routine) => routine.run(args, output, len, ahead, stores),
                Routine::Mask(ref routine) => routine.run(args, output, len, ahead, stores),
                Routine::Cast { from, through, to } => cast(args[0].place(from), through, Place::new(output, to), len),
            }
        }
    }
}

fn float_routine<T: FloatCompute>(routine: CpuRoutine) -> Option<Typed<T>> {
    match routine {
        CpuRoutine::FloatUnary(op) => Some(Typed::Unary(T::unary(op))),
        CpuRoutine::FloatBinary(op) => Some(Typed::Binary(T::binary(op))),
        CpuRoutine::Polynomial(family) => Some(Typed::Ternary(T::polynomial(family))),
        _ => None,
    }
}

impl<T: Compute> Typed<T> {
    /// `own` knows the routines that only `T` has.
    fn new(primitive: Primitive, own: impl Fn(CpuRoutine) -> Option<Typed<T>>) -> Typed<T> {
        match (primitive, primitive.cpu_routines()) {
            (Primitive::Select, _) => Typed::Select(T::select()),
            (Primitive::Cast(_), _) => Typed::NonZero(T::comparison(Comparison::Ne)),
            (_, [CpuRoutine::Comparison(op)]) => Typed::Compare(T::comparison(*op)),
            (_, routines) => routines.iter().copied().find_map(own).expect("a primitive has a routine for each kind"),
        }
    }

    fn can_stream(&self) -> bool {
        match self {
            Typed::Unary(routine) => routine.can_stream(),
            Typed::Binary(routine) => routine.can_stream(),
            Typed::Compare(routine) | Typed::NonZero(routine) => routine.can_stream(),
            Typed::Select(routine) => routine.can_stream(),
            Typed::Ternary(routine) => routine.can_stream(),
        }
    }

    /// # Safety
    /// As for [`Routine::run`].
    #[inline(always)]
    unsafe fn run(&self, &[a, b, c]: &[Value; 3], output: *mut u8, len: usize, ahead: Option<&Ahead>, stores: Stores) {
        macro_rules! call {
            ($routine:ident($($operand:expr),+)) => {{
                let results = from_raw_parts_mut(output.cast(), len);
                match stores {
                    Stores::Plain => $routine.call_ahead($($operand,)+ results, ahead),
                    Stores::Streamed => $routine.call_streaming($($operand,)+ results, ahead),
                }
            }};
        }
        // SAFETY: the caller vouches for the arguments, the output and the fence. An argument at the output is no slice.
        unsafe {
            let (a, b) = (a.operand(output, len), || b.operand(output, len));
            match self {
                Typed::Unary(routine) => call!(routine(a)),
                Typed::Binary(routine) => call!(routine(a, b())),
                Typed::Compare(routine) => call!(routine(a, b())),
                Typed::NonZero(routine) => call!(routine(a, Operand::Uniform(T::zeroed()))),
                Typed::Ternary(routine) => call!(routine(a, b(), c.operand(output, len))),
                Typed::Select(routine) => call!(routine(c.operand(output, len), a, b())),
            }
        }
    }
}

/// # Safety
/// As for [`Place::convert_to`].
#[inline(never)]
unsafe fn cast(source: Place, through: Option<DType>, target: Place, len: usize) {
    const CHUNK: usize = 256;
    // SAFETY: each chunk lies within both ranges, and fits in `narrow`.
    unsafe {
        let Some(through) = through else { return source.convert_to(target, len) };
        let mut narrow = [0u64; CHUNK];
        let narrow = Place::new(narrow.as_mut_ptr(), through);
        for start in (0..len).step_by(CHUNK) {
            source.at(start as isize).convert_to(narrow, CHUNK.min(len - start));
            narrow.convert_to(target.at(start as isize), CHUNK.min(len - start));
        }
    }
}

/// Roughly how many additions one application of `primitive` costs. It decides only when threads pay.
pub(super) fn cost(primitive: Primitive) -> usize {
    use {FloatBinary::*, FloatUnary::*};
    let of_routine = |routine: &CpuRoutine| match routine {
        CpuRoutine::FloatUnary(Neg | Abs | Sign | Floor | Ceil | Round | Trunc) => 1,
        CpuRoutine::FloatUnary(Sqrt | Rsqrt | Reciprocal) | CpuRoutine::IntBinary(IntBinary::Div) => 2,
        CpuRoutine::FloatUnary(Erfc | Erfcx | Erfinv | NormalQuantile | Lgamma) | CpuRoutine::Polynomial(_) => 100,
        CpuRoutine::FloatUnary(_) => 6,
        CpuRoutine::FloatBinary(Add | Sub | Mul | Div | Max | Min | Copysign) => 1,
        CpuRoutine::FloatBinary(Pow | Atan2 | Fmod | Hypot | Ldexp) | CpuRoutine::IntBinary(IntBinary::Gcd) => 40,
        CpuRoutine::FloatBinary(_) => 200,
        _ => 1,
    };
    primitive.cpu_routines().iter().map(of_routine).max().unwrap_or(1)
}
