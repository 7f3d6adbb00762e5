//! Two registers that act as one vector.
//!
//! A long chain of dependent steps, such as a polynomial, leaves the processor waiting. Two chains side by side fill
//! the gaps.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use half::{bf16, f16};

use super::{Vector, VectorF32, apply};

/// The lanes of the first vector, then those of the second.
#[derive(Clone, Copy)]
pub struct Pair<V>(V, V);

/// Defines methods that call their namesake on each half.
macro_rules! by_halves {
    ($($name:ident($($other:ident),*)),* $(,)?) => {$(
        #[inline(always)]
        fn $name(self, $($other: Self),*) -> Self {
            Self(self.0.$name($($other.0),*), self.1.$name($($other.1),*))
        }
    )*};
}

macro_rules! operators {
    ($($operator:ident $method:ident($($other:ident)?)),*) => {$(
        impl<V: VectorF32> $operator for Pair<V> {
            type Output = Self;
            by_halves!($method($($other)?));
        }
    )*};
}
operators!(Add add(other), Sub sub(other), Mul mul(other), Div div(other), Neg neg());
operators!(BitAnd bitand(other), BitOr bitor(other), BitXor bitxor(other));

impl<V: VectorF32> Vector for Pair<V> {
    type Simd = V::Simd;
    type Element = f32;
    type Mask = (V::Mask, V::Mask);
    const LANES: usize = 2 * V::LANES;

    apply!(f32);
    by_halves!(mul_add(factor, addend), min(other), max(other), sqrt());

    #[inline(always)]
    fn simd(self) -> V::Simd {
        self.0.simd()
    }
    #[inline(always)]
    fn splat(simd: V::Simd, value: f32) -> Self {
        Self(V::splat(simd, value), V::splat(simd, value))
    }
    #[inline(always)]
    unsafe fn read(simd: V::Simd, source: *const f32) -> Self {
        // SAFETY: the caller vouches for both halves.
        unsafe { Self(V::read(simd, source), V::read(simd, source.add(V::LANES))) }
    }
    #[inline(always)]
    unsafe fn write(self, target: *mut f32) {
        // SAFETY: the caller vouches for both halves.
        unsafe {
            self.0.write(target);
            self.1.write(target.add(V::LANES));
        }
    }
    #[inline(always)]
    unsafe fn stream(self, target: *mut f32) {
        // SAFETY: the caller vouches for both halves.
        unsafe {
            self.0.stream(target);
            self.1.stream(target.add(V::LANES));
        }
    }
    #[inline(always)]
    fn load_partial(simd: V::Simd, source: &[f32]) -> Self {
        match source.split_at_checked(V::LANES) {
            Some((first, second)) => Self(V::load(simd, first), V::load_partial(simd, second)),
            None => Self(V::load_partial(simd, source), V::zero(simd)),
        }
    }
    #[inline(always)]
    fn store_partial(self, target: &mut [f32]) {
        match target.split_at_mut_checked(V::LANES) {
            Some((first, second)) => {
                self.0.store(first);
                self.1.store_partial(second);
            }
            None => self.0.store_partial(target),
        }
    }
    #[inline(always)]
    fn less(self, other: Self) -> Self::Mask {
        (self.0.less(other.0), self.1.less(other.1))
    }
    #[inline(always)]
    fn equal(self, other: Self) -> Self::Mask {
        (self.0.equal(other.0), self.1.equal(other.1))
    }
    #[inline(always)]
    fn first_lanes(simd: V::Simd, count: usize) -> Self::Mask {
        (V::first_lanes(simd, count), V::first_lanes(simd, count.saturating_sub(V::LANES)))
    }
    #[inline(always)]
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self {
        Self(V::select(mask.0, if_true.0, if_false.0), V::select(mask.1, if_true.1, if_false.1))
    }
    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        V::any(mask.0) | V::any(mask.1)
    }
    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        let ([a, b], [c, d]) = (self.0.interleave(other.0), self.1.interleave(other.1));
        [Self(a, b), Self(c, d)]
    }
    #[inline(always)]
    fn reduce_sum(self) -> f32 {
        (self.0 + self.1).reduce_sum()
    }
    #[inline(always)]
    fn reduce_max(self) -> f32 {
        self.0.max(self.1).reduce_max()
    }
}

impl<V: VectorF32> VectorF32 for Pair<V> {
    by_halves!(sub_bits(other), bits_to_float());

    #[inline(always)]
    fn shift_bits_left(self, count: i32) -> Self {
        Self(self.0.shift_bits_left(count), self.1.shift_bits_left(count))
    }
    #[inline(always)]
    fn shift_bits_right(self, count: i32) -> Self {
        Self(self.0.shift_bits_right(count), self.1.shift_bits_right(count))
    }
    #[inline(always)]
    fn load_byte_bits(simd: V::Simd, source: &[u8]) -> Self {
        Self(V::load_byte_bits(simd, source), V::load_byte_bits(simd, &source[V::LANES..]))
    }
    #[inline(always)]
    fn load_f16(simd: V::Simd, source: &[f16]) -> Self {
        Self(V::load_f16(simd, source), V::load_f16(simd, &source[V::LANES..]))
    }
    #[inline(always)]
    fn load_bf16(simd: V::Simd, source: &[bf16]) -> Self {
        Self(V::load_bf16(simd, source), V::load_bf16(simd, &source[V::LANES..]))
    }
    #[inline(always)]
    fn store_f16(self, target: &mut [f16]) {
        self.0.store_f16(target);
        self.1.store_f16(&mut target[V::LANES..]);
    }
}
