//! The ways in which an operand's elements may be stored.
//!
//! Everything that reads stored elements is in one table, so the loops that plan and thread a product are compiled once
//! for each type of result. A new format, such as quantized blocks, is one more table.

use half::{bf16, f16};

use super::blocking::Blocking;
use super::matrix::{Matrix, MatrixMut};
use super::narrow::{self, NarrowKernel};
use super::serial::Term;
use super::{pack, skinny};
use crate::memory::OutOfMemory;
use crate::simd::{Float, Isa, MAX_LANES, Simd, Vector, VectorF32};

/// The routines that read one format as `T`. Each may be given only a matrix of that format.
pub(crate) struct Format<T: 'static> {
    /// Whether the elements are `T` itself, which the micro-kernel can read in place.
    pub native: bool,
    /// The bytes in an element.
    pub size: usize,
    pub get: unsafe fn(*const (), isize) -> T,
    pub pack: unsafe fn(Isa, &Matrix<T>, &mut [T], usize),
    pub dot_columns: SkinnyKernel<T>,
    pub combine_rows: SkinnyKernel<T>,
    pub dot_with_rows: NarrowKernel<T>,
    pub mix_rows: NarrowKernel<T>,
    /// A faster way than widening for a tiled product with such a left matrix. It gives `None` to decline.
    pub(super) write_in_pairs: PairsKernel<T>,
}

pub(super) type SkinnyKernel<T> = unsafe fn(Isa, &Matrix<T>, &Matrix<T>, &mut [T]);
type PairsKernel<T> = fn(&Term<T>, Blocking, Isa, &mut MatrixMut<T>) -> Option<Result<(), OutOfMemory>>;

impl<T: Real> Format<T> {
    const fn of<E: Element<T>>() -> Self {
        Self {
            native: size_of::<E>() == size_of::<T>(),
            size: size_of::<E>(),
            get: get::<T, E>,
            pack: pack::pack::<T, E>,
            dot_columns: skinny::dot_columns::<T, E>,
            combine_rows: skinny::combine_rows::<T, E>,
            dot_with_rows: narrow::dot_with_rows::<T, E>,
            mix_rows: narrow::mix_rows::<T, E>,
            write_in_pairs: |_, _, _, _| None,
        }
    }
}

static F64: Format<f64> = Format::of::<f64>();
static F32: Format<f32> = Format::of::<f32>();
pub(super) static F16: Format<f32> = Format::of::<f16>();
pub(super) static BF16: Format<f32> = Format {
    #[cfg(any(test, target_arch = "x86_64"))]
    write_in_pairs: super::pairs::write,
    ..Format::of::<bf16>()
};
pub(super) static I8: Format<f32> = Format::of::<i8>();

/// # Safety
/// `base` must point into a slice of `E` that has an element at `position`.
unsafe fn get<T: Float, E: Element<T>>(base: *const (), position: isize) -> T {
    // SAFETY: the caller vouches for it.
    unsafe { base.cast::<E>().offset(position).read().widen() }
}

/// A type that products are accumulated in.
pub(crate) trait Real: Float {
    /// The format of a slice of this type.
    fn format() -> &'static Format<Self>;
}

/// A stored number that is read as `T`.
pub(super) trait Element<T: Float>: Copy + Default {
    fn widen(self) -> T;

    /// # Safety
    /// `source` must be valid for reading a vector's worth of elements.
    unsafe fn read<S: Simd>(simd: S, source: *const Self) -> T::Vector<S>;

    /// Reads `count` elements, at most a vector's worth. The other lanes are zero.
    ///
    /// # Safety
    /// `source` must be valid for reading that many.
    #[inline(always)]
    unsafe fn read_partial<S: Simd>(simd: S, source: *const Self, count: usize) -> T::Vector<S> {
        // SAFETY: the caller vouches for `count` elements, and the padded copy fills any vector.
        unsafe { Self::read(simd, padded(std::slice::from_raw_parts(source, count)).as_ptr()) }
    }
}

#[inline(never)]
fn padded<E: Copy + Default>(elements: &[E]) -> [E; MAX_LANES] {
    let mut padded = [E::default(); MAX_LANES];
    padded[..elements.len()].copy_from_slice(elements);
    padded
}

macro_rules! native {
    ($type:ty, $format:ident) => {
        impl Real for $type {
            #[inline]
            fn format() -> &'static Format<Self> {
                &$format
            }
        }

        impl Element<$type> for $type {
            #[inline(always)]
            fn widen(self) -> $type {
                self
            }

            #[inline(always)]
            unsafe fn read<S: Simd>(simd: S, source: *const Self) -> S::$format {
                // SAFETY: the caller vouches for the pointer.
                unsafe { Vector::read(simd, source) }
            }

            #[inline(always)]
            unsafe fn read_partial<S: Simd>(simd: S, source: *const Self, count: usize) -> S::$format {
                // SAFETY: the caller vouches for `count` elements.
                Vector::load_partial(simd, unsafe { std::slice::from_raw_parts(source, count) })
            }
        }
    };
}
native!(f32, F32);
native!(f64, F64);

macro_rules! half {
    ($type:ty, $load:ident) => {
        impl Element<f32> for $type {
            #[inline(always)]
            fn widen(self) -> f32 {
                self.to_f32()
            }

            #[inline(always)]
            unsafe fn read<S: Simd>(simd: S, source: *const Self) -> S::F32 {
                // SAFETY: the caller vouches for a vector's worth.
                S::F32::$load(simd, unsafe { std::slice::from_raw_parts(source, S::F32::LANES) })
            }
        }
    };
}
half!(f16, load_f16);
half!(bf16, load_bf16);

impl Element<f32> for i8 {
    #[inline(always)]
    fn widen(self) -> f32 {
        self.into()
    }

    #[inline(always)]
    unsafe fn read<S: Simd>(simd: S, source: *const Self) -> S::F32 {
        // SAFETY: the caller vouches for a vector's worth.
        S::F32::load_i8(simd, unsafe { std::slice::from_raw_parts(source, S::F32::LANES) })
    }
}
