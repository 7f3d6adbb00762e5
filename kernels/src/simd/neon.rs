//! 128-bit vectors of 64-bit Arm. A mask is an integer vector whose lanes are all ones or all zeros.

use std::arch::aarch64::*;
use std::mem::transmute;

use half::{bf16, f16};

use super::intrinsics::{methods, read_and_write, token, vector};
use super::pair::Pair;
use super::{Simd, Vector, VectorF32, apply};

token!(Neon, "neon", registers: 32, F32x4, Pair<F32x4>, F64x2);

/// Defines bit operations on float registers, which NEON has only for integer ones.
macro_rules! on_bits {
    ($register:ty, $to_bits:ident, $from_bits:ident, $($name:ident: $intrinsic:ident),*) => {$(
        #[inline]
        #[target_feature(enable = "neon")]
        fn $name(a: $register, b: $register) -> $register {
            $from_bits($intrinsic($to_bits(a), $to_bits(b)))
        }
    )*};
}
on_bits! {
    float32x4_t, vreinterpretq_u32_f32, vreinterpretq_f32_u32,
    and_f32: vandq_u32, or_f32: vorrq_u32, xor_f32: veorq_u32, sub_bits_f32: vsubq_u32
}
on_bits! {
    float64x2_t, vreinterpretq_u64_f64, vreinterpretq_f64_u64,
    and_f64: vandq_u64, or_f64: vorrq_u64, xor_f64: veorq_u64
}

/// Defines the methods that NEON has no instruction for: its `min` and `max` treat NaN differently, and it has no
/// masked loads or stores.
macro_rules! emulated {
    () => {
        #[inline(always)]
        fn min(self, other: Self) -> Self {
            Self::select(self.less(other), self, other)
        }
        #[inline(always)]
        fn max(self, other: Self) -> Self {
            Self::select(other.less(self), self, other)
        }
        #[inline(always)]
        fn first_lanes(simd: Neon, count: usize) -> Self::Mask {
            Self::load(simd, &[0.0, 1.0, 2.0, 3.0]).less(Self::splat(simd, count as Self::Element))
        }
        #[inline(always)]
        fn load_partial(simd: Neon, source: &[Self::Element]) -> Self {
            Self::load(simd, &[0, 1, 2, 3].map(|lane| source.get(lane).copied().unwrap_or(0.0)))
        }
        #[inline(always)]
        fn store_partial(self, target: &mut [Self::Element]) {
            for (element, lane) in target.iter_mut().zip(&self.to_array()[..Self::LANES]) {
                *element = *lane;
            }
        }
    };
}

vector! {
    F32x4(float32x4_t),
    Add add vaddq_f32, Sub sub vsubq_f32, Mul mul vmulq_f32, Div div vdivq_f32,
    BitAnd bitand and_f32, BitOr bitor or_f32, BitXor bitxor xor_f32,
}

impl Vector for F32x4 {
    type Simd = Neon;
    type Element = f32;
    type Mask = uint32x4_t;
    const LANES: usize = 4;

    read_and_write!(vld1q_f32, vst1q_f32);
    apply!(f32);
    emulated!();

    methods! {
        fn simd(self) -> Neon { Neon::new_unchecked() }
        fn splat(_: Neon, value: f32) -> Self { Self(vdupq_n_f32(value)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(vfmaq_f32(addend.0, self.0, factor.0)) }
        fn sqrt(self) -> Self { Self(vsqrtq_f32(self.0)) }
        fn less(self, other: Self) -> uint32x4_t { vcltq_f32(self.0, other.0) }
        fn equal(self, other: Self) -> uint32x4_t { vceqq_f32(self.0, other.0) }
        fn any(mask: uint32x4_t) -> bool { vmaxvq_u32(mask) != 0 }
        fn select(mask: uint32x4_t, if_true: Self, if_false: Self) -> Self {
            Self(vbslq_f32(mask, if_true.0, if_false.0))
        }
        fn interleave(self, other: Self) -> [Self; 2] {
            [Self(vzip1q_f32(self.0, other.0)), Self(vzip2q_f32(self.0, other.0))]
        }
    }
}

impl VectorF32 for F32x4 {
    methods! {
        fn sub_bits(self, other: Self) -> Self { Self(sub_bits_f32(self.0, other.0)) }
        fn shift_bits_left(self, count: i32) -> Self {
            Self(vreinterpretq_f32_s32(vshlq_s32(vreinterpretq_s32_f32(self.0), vdupq_n_s32(count))))
        }
        fn shift_bits_right(self, count: i32) -> Self {
            Self(vreinterpretq_f32_s32(vshlq_s32(vreinterpretq_s32_f32(self.0), vdupq_n_s32(-count))))
        }
        fn bits_to_float(self) -> Self { Self(vcvtq_f32_s32(vreinterpretq_s32_f32(self.0))) }
        fn load_byte_bits(_: Neon, source: &[u8]) -> Self {
            let bytes = vcreate_u8(source[..4].as_ptr().cast::<u32>().read_unaligned().into());
            Self(vreinterpretq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes)))))
        }
        fn load_f16(_: Neon, source: &[f16]) -> Self {
            // `vreinterpret` to or from f16 asks for the feature `fp16`, and so would stay a call.
            Self(vcvt_f32_f16(transmute::<uint16x4_t, float16x4_t>(vld1_u16(source[..4].as_ptr().cast()))))
        }
        fn load_bf16(_: Neon, source: &[bf16]) -> Self {
            Self(vreinterpretq_f32_u32(vshll_n_u16::<16>(vld1_u16(source[..4].as_ptr().cast()))))
        }
        fn store_f16(self, target: &mut [f16]) {
            vst1_u16(target[..4].as_mut_ptr().cast(), transmute::<float16x4_t, uint16x4_t>(vcvt_f16_f32(self.0)))
        }
    }
}

vector! {
    F64x2(float64x2_t),
    Add add vaddq_f64, Sub sub vsubq_f64, Mul mul vmulq_f64, Div div vdivq_f64,
    BitAnd bitand and_f64, BitOr bitor or_f64, BitXor bitxor xor_f64,
}

impl Vector for F64x2 {
    type Simd = Neon;
    type Element = f64;
    type Mask = uint64x2_t;
    const LANES: usize = 2;

    read_and_write!(vld1q_f64, vst1q_f64);
    apply!(f64);
    emulated!();

    methods! {
        fn simd(self) -> Neon { Neon::new_unchecked() }
        fn splat(_: Neon, value: f64) -> Self { Self(vdupq_n_f64(value)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(vfmaq_f64(addend.0, self.0, factor.0)) }
        fn sqrt(self) -> Self { Self(vsqrtq_f64(self.0)) }
        fn less(self, other: Self) -> uint64x2_t { vcltq_f64(self.0, other.0) }
        fn equal(self, other: Self) -> uint64x2_t { vceqq_f64(self.0, other.0) }
        fn any(mask: uint64x2_t) -> bool { vmaxvq_u32(vreinterpretq_u32_u64(mask)) != 0 }
        fn select(mask: uint64x2_t, if_true: Self, if_false: Self) -> Self {
            Self(vbslq_f64(mask, if_true.0, if_false.0))
        }
        fn interleave(self, other: Self) -> [Self; 2] {
            [Self(vzip1q_f64(self.0, other.0)), Self(vzip2q_f64(self.0, other.0))]
        }
    }
}
