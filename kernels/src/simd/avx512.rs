//! 512-bit vectors. A mask has one bit for each lane.

use std::arch::x86_64::*;

use half::{bf16, f16};

use super::intrinsics::{methods, read_and_write, token, vector};
use super::{Simd, Vector, VectorF32, apply};

token!(Avx512, "avx512f,avx512bw,avx512dq,avx512vl", registers: 32, F32x16, F32x16, F64x8);

vector! {
    F32x16(__m512),
    Add add _mm512_add_ps, Sub sub _mm512_sub_ps, Mul mul _mm512_mul_ps, Div div _mm512_div_ps,
    BitAnd bitand _mm512_and_ps, BitOr bitor _mm512_or_ps, BitXor bitxor _mm512_xor_ps,
}

impl Vector for F32x16 {
    type Simd = Avx512;
    type Element = f32;
    type Mask = u16;
    const LANES: usize = 16;

    read_and_write!(_mm512_loadu_ps, _mm512_storeu_ps, _mm512_stream_ps);
    apply!(f32);

    methods! {
        fn simd(self) -> Avx512 { Avx512::new_unchecked() }
        fn splat(_: Avx512, value: f32) -> Self { Self(_mm512_set1_ps(value)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm512_fmadd_ps(self.0, factor.0, addend.0)) }
        fn min(self, other: Self) -> Self { Self(_mm512_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_ps(self.0, other.0)) }
        fn sqrt(self) -> Self { Self(_mm512_sqrt_ps(self.0)) }
        fn less(self, other: Self) -> u16 { _mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0) }
        fn equal(self, other: Self) -> u16 { _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.0, other.0) }
        fn select(mask: u16, if_true: Self, if_false: Self) -> Self {
            Self(_mm512_mask_blend_ps(mask, if_false.0, if_true.0))
        }
        fn interleave(self, other: Self) -> [Self; 2] {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [Self(_mm512_permutex2var_ps(self.0, low, other.0)), Self(_mm512_permutex2var_ps(self.0, high, other.0))]
        }
        fn load_partial(simd: Avx512, source: &[f32]) -> Self {
            Self(_mm512_maskz_loadu_ps(Self::first_lanes(simd, source.len()), source.as_ptr()))
        }
        fn store_partial(self, target: &mut [f32]) {
            let mask = Self::first_lanes(self.simd(), target.len());
            _mm512_mask_storeu_ps(target.as_mut_ptr(), mask, self.0)
        }
    }

    #[inline(always)]
    fn first_lanes(_: Avx512, count: usize) -> u16 {
        ((1_u32 << count.min(16)) - 1) as u16
    }

    #[inline(always)]
    fn any(mask: u16) -> bool {
        mask != 0
    }
}

impl VectorF32 for F32x16 {
    methods! {
        fn sub_bits(self, other: Self) -> Self {
            Self(_mm512_castsi512_ps(_mm512_sub_epi32(_mm512_castps_si512(self.0), _mm512_castps_si512(other.0))))
        }
        fn shift_bits_left(self, count: i32) -> Self {
            Self(_mm512_castsi512_ps(_mm512_sllv_epi32(_mm512_castps_si512(self.0), _mm512_set1_epi32(count))))
        }
        fn shift_bits_right(self, count: i32) -> Self {
            Self(_mm512_castsi512_ps(_mm512_srav_epi32(_mm512_castps_si512(self.0), _mm512_set1_epi32(count))))
        }
        fn bits_to_float(self) -> Self { Self(_mm512_cvtepi32_ps(_mm512_castps_si512(self.0))) }
        fn load_byte_bits(_: Avx512, source: &[u8]) -> Self {
            Self(_mm512_castsi512_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(source[..16].as_ptr().cast()))))
        }
        fn load_f16(_: Avx512, source: &[f16]) -> Self {
            Self(_mm512_cvtph_ps(_mm256_loadu_si256(source[..16].as_ptr().cast())))
        }
        fn load_bf16(_: Avx512, source: &[bf16]) -> Self {
            let widened = _mm512_cvtepu16_epi32(_mm256_loadu_si256(source[..16].as_ptr().cast()));
            Self(_mm512_castsi512_ps(_mm512_slli_epi32::<16>(widened)))
        }
        fn store_f16(self, target: &mut [f16]) {
            _mm256_storeu_si256(target[..16].as_mut_ptr().cast(), _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.0))
        }
    }
}

vector! {
    F64x8(__m512d),
    Add add _mm512_add_pd, Sub sub _mm512_sub_pd, Mul mul _mm512_mul_pd, Div div _mm512_div_pd,
    BitAnd bitand _mm512_and_pd, BitOr bitor _mm512_or_pd, BitXor bitxor _mm512_xor_pd,
}

impl Vector for F64x8 {
    type Simd = Avx512;
    type Element = f64;
    type Mask = u8;
    const LANES: usize = 8;

    read_and_write!(_mm512_loadu_pd, _mm512_storeu_pd, _mm512_stream_pd);
    apply!(f64);

    methods! {
        fn simd(self) -> Avx512 { Avx512::new_unchecked() }
        fn splat(_: Avx512, value: f64) -> Self { Self(_mm512_set1_pd(value)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm512_fmadd_pd(self.0, factor.0, addend.0)) }
        fn min(self, other: Self) -> Self { Self(_mm512_min_pd(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_pd(self.0, other.0)) }
        fn sqrt(self) -> Self { Self(_mm512_sqrt_pd(self.0)) }
        fn less(self, other: Self) -> u8 { _mm512_cmp_pd_mask::<_CMP_LT_OQ>(self.0, other.0) }
        fn equal(self, other: Self) -> u8 { _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(self.0, other.0) }
        fn select(mask: u8, if_true: Self, if_false: Self) -> Self {
            Self(_mm512_mask_blend_pd(mask, if_false.0, if_true.0))
        }
        fn interleave(self, other: Self) -> [Self; 2] {
            let low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
            let high = _mm512_add_epi64(low, _mm512_set1_epi64(4));
            [Self(_mm512_permutex2var_pd(self.0, low, other.0)), Self(_mm512_permutex2var_pd(self.0, high, other.0))]
        }
        fn load_partial(simd: Avx512, source: &[f64]) -> Self {
            Self(_mm512_maskz_loadu_pd(Self::first_lanes(simd, source.len()), source.as_ptr()))
        }
        fn store_partial(self, target: &mut [f64]) {
            let mask = Self::first_lanes(self.simd(), target.len());
            _mm512_mask_storeu_pd(target.as_mut_ptr(), mask, self.0)
        }
    }

    #[inline(always)]
    fn first_lanes(_: Avx512, count: usize) -> u8 {
        ((1_u32 << count.min(8)) - 1) as u8
    }

    #[inline(always)]
    fn any(mask: u8) -> bool {
        mask != 0
    }
}
