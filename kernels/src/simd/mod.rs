//! A thin layer over `std::arch`, so that each kernel is written once for every instruction set.
//!
//! A [`Simd`] token proves that the processor has an instruction set. A [`Vector`] can be made only from a token, so
//! its methods are safe. A kernel is a function generic over the token, entered through [`with_simd!`].
//!
//! Every function and closure between `with_simd!` and the vector methods must be `#[inline(always)]`. One that stays
//! out of line is compiled without the instruction set: still right, but many times slower. That goes for closures
//! handed to iterator adapters and `array::from_fn` too, so prefer `for` loops. [`Simd::vectorize`] starts a new
//! function with the instruction set on.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod dot;
mod float;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod intrinsics;
mod isa;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod pair;
mod portable;
mod step;
#[cfg(test)]
mod tests;

use num_traits::ConstZero;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use half::{bf16, f16};

pub(crate) use dot::{Bits, ByteDot, DotToken, Products, with_dot_token};
pub use float::Float;
pub(crate) use isa::Token;
pub use isa::{Isa, Vectors};
#[cfg(any(test, target_arch = "x86_64"))]
pub(crate) use step::Paired;
pub(crate) use step::{Lanes, Single, Step};

/// The most lanes that any vector has.
pub(crate) const MAX_LANES: usize = 16;
/// The bytes in a line of the caches.
pub(crate) const CACHE_LINE: usize = 64;

/// Evaluates `$body` with `$simd` bound to the token of `$isa`, compiled with that instruction set on.
///
/// A threaded routine reads [`Isa::current`] once and hands it to its workers.
macro_rules! with_simd {
    ($isa:expr, |$simd:ident| $body:expr) => {
        $crate::simd::with_token!($isa, |$simd| $crate::simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body
        ))
    };
}
pub(crate) use with_simd;

/// As [`with_simd!`] without turning the instruction set on, for a `$body` that only reads constants or picks a kernel.
macro_rules! with_token {
    ($isa:expr, |$simd:ident| $body:expr) => {
        match $crate::simd::Isa::token($isa) {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx512($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx2($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Token::Neon($simd) => $body,
            $crate::simd::Token::Portable($simd) => $body,
            #[cfg(test)]
            $crate::simd::Token::Wide($simd) => $body,
        }
    };
}
pub(crate) use with_token;

/// Proof that the processor has an instruction set.
pub trait Simd: Copy + Send + Sync + 'static {
    /// How many vector registers there are.
    const REGISTERS: usize;
    /// Whether [`Vector::mul_add`] rounds once.
    const FUSED: bool;
    /// A register of `f32`.
    type F32: VectorF32<Simd = Self>;
    /// Two registers of `f32`, where they have at most [`MAX_LANES`], and otherwise one. A loop over these is unrolled.
    type UnrolledF32: VectorF32<Simd = Self>;
    /// A register of `f64`.
    type F64: Vector<Simd = Self, Element = f64>;

    /// Calls `body`, which must be `#[inline(always)]`, from a function compiled for this instruction set.
    fn vectorize<R>(self, body: impl FnOnce() -> R) -> R;
}

/// A register of floats. `&`, `|` and `^` work on the bits.
pub trait Vector:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    /// The token that this vector needs.
    type Simd: Simd;
    /// The type of one lane.
    type Element: Float;
    /// The result of a comparison: a truth value for each lane.
    type Mask: Copy;
    /// How many lanes there are: a power of two, at most [`MAX_LANES`].
    const LANES: usize;

    /// The token that this vector was made from.
    fn simd(self) -> Self::Simd;
    /// `value` in every lane.
    fn splat(simd: Self::Simd, value: Self::Element) -> Self;
    /// Loads without a bounds check.
    ///
    /// # Safety
    /// `source` must be valid for reading `LANES` elements.
    unsafe fn read(simd: Self::Simd, source: *const Self::Element) -> Self;
    /// Stores without a bounds check.
    ///
    /// # Safety
    /// `target` must be valid for writing `LANES` elements.
    unsafe fn write(self, target: *mut Self::Element);
    /// As [`Vector::write`], past the caches where the instruction set can.
    ///
    /// # Safety
    /// As for `write`. `target` must also be aligned to the vector's size, and untouched until a
    /// [fence](crate::streaming::fence).
    #[inline(always)]
    unsafe fn stream(self, target: *mut Self::Element) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.write(target) }
    }
    /// Loads as many elements as `source` has, up to `LANES`. The other lanes are zero.
    fn load_partial(simd: Self::Simd, source: &[Self::Element]) -> Self;
    /// Stores as many lanes as `target` has room for.
    fn store_partial(self, target: &mut [Self::Element]);

    /// `self * factor + addend`, rounded once where [`Simd::FUSED`].
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// `if self < other { self } else { other }`, so a NaN on either side gives `other`.
    fn min(self, other: Self) -> Self;
    /// `if self > other { self } else { other }`, so a NaN on either side gives `other`.
    fn max(self, other: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;

    /// `self < other`.
    fn less(self, other: Self) -> Self::Mask;
    /// `self == other`.
    fn equal(self, other: Self) -> Self::Mask;
    /// The mask that holds in the first `count` lanes.
    fn first_lanes(simd: Self::Simd, count: usize) -> Self::Mask;
    /// `if_true` in the lanes where `mask` holds, and `if_false` in the others.
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;
    /// Whether `mask` holds in any lane.
    fn any(mask: Self::Mask) -> bool;

    /// Applies the form of `F` that suits the element type.
    fn apply<F: Function>(self) -> Self;

    /// Alternates the lanes of two vectors: the first result takes their low halves, and the second their high ones.
    fn interleave(self, other: Self) -> [Self; 2];

    /// Transposes the square that the first `LANES` vectors form.
    #[inline(always)]
    fn transpose(rows: &mut [Self; MAX_LANES]) {
        let half = Self::LANES / 2;
        for _ in 0..Self::LANES.ilog2() {
            let before = *rows;
            for row in 0..half {
                [rows[2 * row], rows[2 * row + 1]] = before[row].interleave(before[row + half]);
            }
        }
    }

    /// In each lane, the sum of the lanes of the vector at that place among the first `LANES`.
    #[inline(always)]
    fn sum_each(rows: &[Self; MAX_LANES]) -> Self {
        let mut rows = *rows;
        for half in [8, 4, 2, 1] {
            if half < Self::LANES {
                for row in 0..half {
                    let [low, high] = rows[row].interleave(rows[row + half]);
                    rows[row] = low + high;
                }
            }
        }
        rows[0]
    }

    /// Zero in every lane.
    #[inline(always)]
    fn zero(simd: Self::Simd) -> Self {
        Self::splat(simd, Self::Element::ZERO)
    }

    /// Loads the first `LANES` elements. Panics if there are fewer.
    #[inline(always)]
    fn load(simd: Self::Simd, source: &[Self::Element]) -> Self {
        // SAFETY: the slice has `LANES` elements.
        unsafe { Self::read(simd, source[..Self::LANES].as_ptr()) }
    }

    /// Stores to the first `LANES` elements. Panics if there are fewer.
    #[inline(always)]
    fn store(self, target: &mut [Self::Element]) {
        // SAFETY: the slice has `LANES` elements.
        unsafe { self.write(target[..Self::LANES].as_mut_ptr()) }
    }

    /// The absolute value.
    #[inline(always)]
    fn abs(self) -> Self {
        self ^ self.sign_bit()
    }

    /// Zero with the sign of each lane.
    #[inline(always)]
    fn sign_bit(self) -> Self {
        self & Self::splat(self.simd(), -Self::Element::ZERO)
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    fn to_array(self) -> [Self::Element; MAX_LANES] {
        let mut lanes = [Self::Element::ZERO; MAX_LANES];
        self.store(&mut lanes);
        lanes
    }

    /// Applies a scalar function to each lane.
    #[inline(always)]
    fn map_lanes(self, function: impl Fn(Self::Element) -> Self::Element) -> Self {
        let mut lanes = self.to_array();
        for lane in &mut lanes[..Self::LANES] {
            *lane = function(*lane);
        }
        Self::load(self.simd(), &lanes)
    }

    /// The sum of the lanes.
    #[inline(always)]
    fn reduce_sum(self) -> Self::Element {
        reduce_lanes(self, |a, b| a + b)
    }

    /// The greatest lane. A NaN may be skipped.
    #[inline(always)]
    fn reduce_max(self) -> Self::Element {
        reduce_lanes(self, |a, b| if a > b { a } else { b })
    }
}

/// A function that is vectorised by hand in `f32`, and goes lane by lane in `f64`.
pub trait Function {
    /// The function on a register of `f32`.
    fn single<V: VectorF32>(x: V) -> V;
    /// The function on one `f64`.
    fn double(x: f64) -> f64;
}

/// Defines [`Vector::apply`] for an element type.
macro_rules! apply {
    (f32) => {
        #[inline(always)]
        fn apply<F: super::Function>(self) -> Self {
            F::single(self)
        }
    };
    (f64) => {
        #[inline(always)]
        fn apply<F: super::Function>(self) -> Self {
            self.map_lanes(F::double)
        }
    };
}
use apply;

/// Starts bringing a cache line closer. Any address will do, since nothing is read.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Combines the halves of the vector again and again, which compiles to shuffles.
#[inline(always)]
fn reduce_lanes<V: Vector>(vector: V, combine: impl Fn(V::Element, V::Element) -> V::Element) -> V::Element {
    let mut lanes = vector.to_array();
    for half in [8, 4, 2, 1] {
        if half < V::LANES {
            for index in 0..half {
                lanes[index] = combine(lanes[index], lanes[index + half]);
            }
        }
    }
    lanes[0]
}

/// What only registers of `f32` can do. The `bits` methods treat each lane as a 32-bit integer.
pub trait VectorF32: Vector<Element = f32> {
    /// Wrapping integer subtraction.
    fn sub_bits(self, other: Self) -> Self;
    /// Shifts left by `count`, which is below 32.
    fn shift_bits_left(self, count: i32) -> Self;
    /// Shifts right by `count`, which is below 32, copying the sign bit.
    fn shift_bits_right(self, count: i32) -> Self;
    /// Converts each lane from `i32`.
    fn bits_to_float(self) -> Self;
    /// Widens the first `LANES` bytes to integers. Panics if there are fewer.
    fn load_byte_bits(simd: Self::Simd, source: &[u8]) -> Self;
    /// Widens the first `LANES` elements. Panics if there are fewer.
    #[inline(always)]
    fn load_i8(simd: Self::Simd, source: &[i8]) -> Self {
        Self::load_byte_bits(simd, bytemuck::cast_slice(source))
            .shift_bits_left(24)
            .shift_bits_right(24)
            .bits_to_float()
    }
    /// Widens the first `LANES` elements. Panics if there are fewer.
    fn load_f16(simd: Self::Simd, source: &[f16]) -> Self;
    /// Widens the first `LANES` elements. Panics if there are fewer.
    fn load_bf16(simd: Self::Simd, source: &[bf16]) -> Self;
    /// Rounds to nearest even into the first `LANES` elements. Panics if there are fewer.
    fn store_f16(self, target: &mut [f16]);
}
