//! 256-bit vectors. A mask is a vector whose lanes are all ones or all zeros.

use std::arch::x86_64::*;

use half::{bf16, f16};

use super::intrinsics::{methods, read_and_write, token, vector};
use super::pair::Pair;
use super::{MAX_LANES, Simd, Vector, VectorF32, apply};

token!(Avx2, "avx2,fma,f16c", registers: 16, F32x8, Pair<F32x8>, F64x4);

vector! {
    F32x8(__m256),
    Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps,
    BitAnd bitand _mm256_and_ps, BitOr bitor _mm256_or_ps, BitXor bitxor _mm256_xor_ps,
}

impl Vector for F32x8 {
    type Simd = Avx2;
    type Element = f32;
    type Mask = Self;
    const LANES: usize = 8;

    read_and_write!(_mm256_loadu_ps, _mm256_storeu_ps, _mm256_stream_ps);
    apply!(f32);

    methods! {
        fn simd(self) -> Avx2 { Avx2::new_unchecked() }
        fn splat(_: Avx2, value: f32) -> Self { Self(_mm256_set1_ps(value)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm256_fmadd_ps(self.0, factor.0, addend.0)) }
        fn min(self, other: Self) -> Self { Self(_mm256_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_ps(self.0, other.0)) }
        fn sqrt(self) -> Self { Self(_mm256_sqrt_ps(self.0)) }
        fn less(self, other: Self) -> Self { Self(_mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0)) }
        fn equal(self, other: Self) -> Self { Self(_mm256_cmp_ps::<_CMP_EQ_OQ>(self.0, other.0)) }
        fn any(mask: Self) -> bool { _mm256_movemask_ps(mask.0) != 0 }
        fn select(mask: Self, if_true: Self, if_false: Self) -> Self {
            Self(_mm256_blendv_ps(if_false.0, if_true.0, mask.0))
        }
        fn interleave(self, other: Self) -> [Self; 2] {
            let (low, high) = (_mm256_unpacklo_ps(self.0, other.0), _mm256_unpackhi_ps(self.0, other.0));
            [Self(_mm256_permute2f128_ps::<0x20>(low, high)), Self(_mm256_permute2f128_ps::<0x31>(low, high))]
        }
        fn transpose(rows: &mut [Self; MAX_LANES]) {
            // Swapping the off-diagonal quarters first leaves only shuffles inside 128-bit halves, which are cheaper.
            let before = *rows;
            for row in 0..4 {
                rows[row] = Self(_mm256_permute2f128_ps::<0x20>(before[row].0, before[row + 4].0));
                rows[row + 4] = Self(_mm256_permute2f128_ps::<0x31>(before[row].0, before[row + 4].0));
            }
            for _ in 0..2 {
                let before = *rows;
                for (from, to) in [(0, 0), (1, 2), (4, 4), (5, 6)] {
                    rows[to] = Self(_mm256_unpacklo_ps(before[from].0, before[from + 2].0));
                    rows[to + 1] = Self(_mm256_unpackhi_ps(before[from].0, before[from + 2].0));
                }
            }
        }
        fn sum_each(rows: &[Self; MAX_LANES]) -> Self {
            // As in `transpose`, only the last step crosses the 128-bit halves.
            let mut rows = *rows;
            for (to, from) in [(0, 2), (1, 3), (4, 6), (5, 7), (0, 1), (4, 5)] {
                let (left, right) = (rows[to].0, rows[from].0);
                rows[to] = Self(_mm256_unpacklo_ps(left, right)) + Self(_mm256_unpackhi_ps(left, right));
            }
            let (low, high) = (rows[0].0, rows[4].0);
            Self(_mm256_blend_ps::<0xf0>(low, high)) + Self(_mm256_permute2f128_ps::<0x21>(low, high))
        }
        fn first_lanes(_: Avx2, count: usize) -> Self {
            let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            Self(_mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32(count.min(8) as i32), lanes)))
        }
        fn load_partial(simd: Avx2, source: &[f32]) -> Self {
            let mask = _mm256_castps_si256(Self::first_lanes(simd, source.len()).0);
            Self(_mm256_maskload_ps(source.as_ptr(), mask))
        }
        fn store_partial(self, target: &mut [f32]) {
            let mask = _mm256_castps_si256(Self::first_lanes(self.simd(), target.len()).0);
            _mm256_maskstore_ps(target.as_mut_ptr(), mask, self.0)
        }
    }
}

impl VectorF32 for F32x8 {
    methods! {
        fn sub_bits(self, other: Self) -> Self {
            Self(_mm256_castsi256_ps(_mm256_sub_epi32(_mm256_castps_si256(self.0), _mm256_castps_si256(other.0))))
        }
        fn shift_bits_left(self, count: i32) -> Self {
            Self(_mm256_castsi256_ps(_mm256_sllv_epi32(_mm256_castps_si256(self.0), _mm256_set1_epi32(count))))
        }
        fn shift_bits_right(self, count: i32) -> Self {
            Self(_mm256_castsi256_ps(_mm256_srav_epi32(_mm256_castps_si256(self.0), _mm256_set1_epi32(count))))
        }
        fn bits_to_float(self) -> Self { Self(_mm256_cvtepi32_ps(_mm256_castps_si256(self.0))) }
        fn load_byte_bits(_: Avx2, source: &[u8]) -> Self {
            Self(_mm256_castsi256_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(source[..8].as_ptr().cast()))))
        }
        fn load_i8(_: Avx2, source: &[i8]) -> Self {
            Self(_mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(source[..8].as_ptr().cast()))))
        }
        fn load_f16(_: Avx2, source: &[f16]) -> Self {
            Self(_mm256_cvtph_ps(_mm_loadu_si128(source[..8].as_ptr().cast())))
        }
        fn load_bf16(_: Avx2, source: &[bf16]) -> Self {
            let widened = _mm256_cvtepu16_epi32(_mm_loadu_si128(source[..8].as_ptr().cast()));
            Self(_mm256_castsi256_ps(_mm256_slli_epi32::<16>(widened)))
        }
        fn store_f16(self, target: &mut [f16]) {
            _mm_storeu_si128(target[..8].as_mut_ptr().cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.0))
        }
    }
}

vector! {
    F64x4(__m256d),
    Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd, Div div _mm256_div_pd,
    BitAnd bitand _mm256_and_pd, BitOr bitor _mm256_or_pd, BitXor bitxor _mm256_xor_pd,
}

impl Vector for F64x4 {
    type Simd = Avx2;
    type Element = f64;
    type Mask = Self;
    const LANES: usize = 4;

    read_and_write!(_mm256_loadu_pd, _mm256_storeu_pd, _mm256_stream_pd);
    apply!(f64);

    methods! {
        fn simd(self) -> Avx2 { Avx2::new_unchecked() }
        fn splat(_: Avx2, value: f64) -> Self { Self(_mm256_set1_pd(value)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm256_fmadd_pd(self.0, factor.0, addend.0)) }
        fn min(self, other: Self) -> Self { Self(_mm256_min_pd(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_pd(self.0, other.0)) }
        fn sqrt(self) -> Self { Self(_mm256_sqrt_pd(self.0)) }
        fn less(self, other: Self) -> Self { Self(_mm256_cmp_pd::<_CMP_LT_OQ>(self.0, other.0)) }
        fn equal(self, other: Self) -> Self { Self(_mm256_cmp_pd::<_CMP_EQ_OQ>(self.0, other.0)) }
        fn any(mask: Self) -> bool { _mm256_movemask_pd(mask.0) != 0 }
        fn select(mask: Self, if_true: Self, if_false: Self) -> Self {
            Self(_mm256_blendv_pd(if_false.0, if_true.0, mask.0))
        }
        fn interleave(self, other: Self) -> [Self; 2] {
            let (low, high) = (_mm256_unpacklo_pd(self.0, other.0), _mm256_unpackhi_pd(self.0, other.0));
            [Self(_mm256_permute2f128_pd::<0x20>(low, high)), Self(_mm256_permute2f128_pd::<0x31>(low, high))]
        }
        fn first_lanes(_: Avx2, count: usize) -> Self {
            let lanes = _mm256_setr_epi64x(0, 1, 2, 3);
            Self(_mm256_castsi256_pd(_mm256_cmpgt_epi64(_mm256_set1_epi64x(count.min(4) as i64), lanes)))
        }
        fn load_partial(simd: Avx2, source: &[f64]) -> Self {
            let mask = _mm256_castpd_si256(Self::first_lanes(simd, source.len()).0);
            Self(_mm256_maskload_pd(source.as_ptr(), mask))
        }
        fn store_partial(self, target: &mut [f64]) {
            let mask = _mm256_castpd_si256(Self::first_lanes(self.simd(), target.len()).0);
            _mm256_maskstore_pd(target.as_mut_ptr(), mask, self.0)
        }
    }
}
