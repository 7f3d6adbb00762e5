//! Vectors as small arrays, which the compiler vectorises as far as it can.

use std::array::from_fn;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use half::{bf16, f16};

use super::{Simd, Vector, VectorF32, apply};

/// Without the instruction, a fused multiply-add would be a slow library call.
const FUSED: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// The token for vectors of `SINGLES` or `UNROLLED` lanes of `f32`, or `DOUBLES` lanes of `f64`. Any processor will do.
#[derive(Clone, Copy)]
pub struct Portable<const SINGLES: usize, const UNROLLED: usize, const DOUBLES: usize>;

impl<const SINGLES: usize, const UNROLLED: usize, const DOUBLES: usize> Simd for Portable<SINGLES, UNROLLED, DOUBLES> {
    const REGISTERS: usize = if cfg!(target_arch = "aarch64") || SINGLES == 16 { 32 } else { 16 };
    const FUSED: bool = FUSED;
    type F32 = Lanes<f32, SINGLES, Self>;
    type UnrolledF32 = Lanes<f32, UNROLLED, Self>;
    type F64 = Lanes<f64, DOUBLES, Self>;

    // Out of line, like the other instruction sets, so that callers do not pay for this one's stack frame.
    #[inline(never)]
    fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

#[derive(Clone, Copy)]
pub struct Lanes<T, const N: usize, S>([T; N], S);

impl<T: Copy, const N: usize, S> Lanes<T, N, S> {
    #[inline(always)]
    fn map(self, function: impl Fn(T) -> T) -> Self {
        Self(from_fn(|lane| function(self.0[lane])), self.1)
    }

    #[inline(always)]
    fn zip(self, other: Self, function: impl Fn(T, T) -> T) -> Self {
        Self(from_fn(|lane| function(self.0[lane], other.0[lane])), self.1)
    }
}

macro_rules! operators {
    ($type:ident, $($operator:ident $method:ident $function:expr),* $(,)?) => {$(
        impl<const N: usize, S> $operator for Lanes<$type, N, S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, $function)
            }
        }
    )*};
}

macro_rules! vector {
    ($type:ident) => {
        operators! {
            $type,
            Add add |a, b| a + b,
            Sub sub |a, b| a - b,
            Mul mul |a, b| a * b,
            Div div |a, b| a / b,
            BitAnd bitand |a, b| $type::from_bits(a.to_bits() & b.to_bits()),
            BitOr bitor |a, b| $type::from_bits(a.to_bits() | b.to_bits()),
            BitXor bitxor |a, b| $type::from_bits(a.to_bits() ^ b.to_bits()),
        }

        impl<const N: usize, S> Neg for Lanes<$type, N, S> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                self.map(|a| -a)
            }
        }

        impl<const N: usize, S: Simd> Vector for Lanes<$type, N, S> {
            type Simd = S;
            type Element = $type;
            type Mask = [bool; N];
            const LANES: usize = N;

            apply!($type);

            #[inline(always)]
            fn simd(self) -> S {
                self.1
            }
            #[inline(always)]
            fn splat(simd: S, value: $type) -> Self {
                Self([value; N], simd)
            }
            #[inline(always)]
            unsafe fn read(simd: S, source: *const $type) -> Self {
                // SAFETY: the caller vouches for `N` elements.
                Self(unsafe { source.cast::<[$type; N]>().read_unaligned() }, simd)
            }
            #[inline(always)]
            unsafe fn write(self, target: *mut $type) {
                // SAFETY: the caller vouches for `N` elements.
                unsafe { target.cast::<[$type; N]>().write_unaligned(self.0) }
            }
            #[inline(always)]
            fn load_partial(simd: S, source: &[$type]) -> Self {
                Self(from_fn(|lane| source.get(lane).copied().unwrap_or(0.0)), simd)
            }
            #[inline(always)]
            fn store_partial(self, target: &mut [$type]) {
                for (element, lane) in target.iter_mut().zip(self.0) {
                    *element = lane;
                }
            }
            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                if FUSED {
                    Self(from_fn(|lane| self.0[lane].mul_add(factor.0[lane], addend.0[lane])), self.1)
                } else {
                    self * factor + addend
                }
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                self.zip(other, |a, b| if a < b { a } else { b })
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                self.zip(other, |a, b| if a > b { a } else { b })
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                self.map($type::sqrt)
            }
            #[inline(always)]
            fn less(self, other: Self) -> [bool; N] {
                from_fn(|lane| self.0[lane] < other.0[lane])
            }
            #[inline(always)]
            fn equal(self, other: Self) -> [bool; N] {
                from_fn(|lane| self.0[lane] == other.0[lane])
            }
            #[inline(always)]
            fn first_lanes(_: S, count: usize) -> [bool; N] {
                from_fn(|lane| lane < count)
            }
            #[inline(always)]
            fn select(mask: [bool; N], if_true: Self, if_false: Self) -> Self {
                let pick = |holds, a, b| if holds { a } else { b };
                Self(from_fn(|lane| pick(mask[lane], if_true.0[lane], if_false.0[lane])), if_true.1)
            }
            #[inline(always)]
            fn interleave(self, other: Self) -> [Self; 2] {
                let pick = |position: usize| [self.0, other.0][position % 2][position / 2];
                [Self(from_fn(pick), self.1), Self(from_fn(|lane| pick(N + lane)), self.1)]
            }
            #[inline(always)]
            fn any(mask: [bool; N]) -> bool {
                mask.into_iter().fold(false, BitOr::bitor)
            }
        }
    };
}
vector!(f32);
vector!(f64);

impl<const N: usize, S: Simd> VectorF32 for Lanes<f32, N, S> {
    #[inline(always)]
    fn sub_bits(self, other: Self) -> Self {
        self.zip(other, |a, b| f32::from_bits(a.to_bits().wrapping_sub(b.to_bits())))
    }
    #[inline(always)]
    fn shift_bits_left(self, count: i32) -> Self {
        self.map(|a| f32::from_bits(a.to_bits() << count))
    }
    #[inline(always)]
    fn shift_bits_right(self, count: i32) -> Self {
        self.map(|a| f32::from_bits((a.to_bits().cast_signed() >> count).cast_unsigned()))
    }
    #[inline(always)]
    fn bits_to_float(self) -> Self {
        self.map(|a| a.to_bits().cast_signed() as f32)
    }
    #[inline(always)]
    fn load_byte_bits(simd: S, source: &[u8]) -> Self {
        let source = &source[..N];
        Self(from_fn(|lane| f32::from_bits(source[lane].into())), simd)
    }
    #[inline(always)]
    fn load_f16(simd: S, source: &[f16]) -> Self {
        let source = &source[..N];
        Self(from_fn(|lane| source[lane].to_f32()), simd)
    }
    #[inline(always)]
    fn load_bf16(simd: S, source: &[bf16]) -> Self {
        let source = &source[..N];
        Self(from_fn(|lane| f32::from_bits(u32::from(source[lane].to_bits()) << 16)), simd)
    }
    #[inline(always)]
    fn store_f16(self, target: &mut [f16]) {
        for (element, lane) in target[..N].iter_mut().zip(self.0) {
            *element = f16::from_f32(lane);
        }
    }
}
