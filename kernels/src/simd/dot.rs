//! Sums of products of bytes, which each instruction set has in its own way.
//!
//! The vectors are those of [`Simd::F32`], read as bits: a lane is four bytes, or a sum.

use super::portable::Portable;
use super::{Isa, Simd, Token, Vector, VectorF32};

/// What the codes of [`ByteDot::dot`] may be, and how its sums are held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Products {
    /// Codes below 128. A lane is two wrapping 16-bit sums, one for its first two bytes and one for the others.
    Paired,
    /// Unsigned codes. A lane is a 32-bit sum.
    #[cfg_attr(not(any(test, target_arch = "x86_64")), expect(dead_code))]
    Unsigned,
    /// Signed codes. A lane is a 32-bit sum.
    Signed,
}

pub(crate) type Bits<D> = <<D as ByteDot>::Simd as Simd>::F32;

/// Proof that the processor has an instruction set, with its way to multiply bytes.
pub(crate) trait ByteDot: Copy + Send + Sync {
    type Simd: Simd;
    const PRODUCTS: Products;
    /// Whether this is any quicker than multiplying floats.
    const PAYS: bool = true;

    fn simd(self) -> Self::Simd;

    /// As [`Simd::vectorize`].
    #[inline(always)]
    fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
        self.simd().vectorize(body)
    }

    /// Adds to each lane of `sums` the four products of its `codes` and its signed `factors`.
    fn dot(self, sums: Bits<Self>, codes: Bits<Self>, factors: Bits<Self>) -> Bits<Self>;

    /// Each lane's sum, as a float.
    #[inline(always)]
    fn totals(self, sums: Bits<Self>) -> Bits<Self> {
        sums.bits_to_float()
    }

    /// The entry of `table` for each byte, which is below 16.
    fn look_up(self, table: &[u8; 16], places: Bits<Self>) -> Bits<Self>;
}

/// Vectors with their extension for dot products.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[derive(Clone, Copy)]
pub(crate) struct Extended<S>(S);

/// The token of whichever way was chosen.
pub(crate) enum DotToken {
    #[cfg(test)]
    Wide(Portable<16, 16, 8>),
    Portable(Portable<4, 8, 2>),
    #[cfg(target_arch = "aarch64")]
    Neon(super::neon::Neon),
    #[cfg(target_arch = "aarch64")]
    NeonDot(Extended<super::neon::Neon>),
    #[cfg(target_arch = "x86_64")]
    Avx2(super::avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(Extended<super::avx2::Avx2>),
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(Extended<super::avx512::Avx512>),
}

impl DotToken {
    #[inline]
    pub fn of(isa: Isa) -> DotToken {
        match (isa.token(), isa.has_dot()) {
            #[cfg(test)]
            (Token::Wide(simd), _) => DotToken::Wide(simd),
            (Token::Portable(simd), _) => DotToken::Portable(simd),
            #[cfg(target_arch = "aarch64")]
            (Token::Neon(simd), false) => DotToken::Neon(simd),
            #[cfg(target_arch = "aarch64")]
            (Token::Neon(simd), true) => DotToken::NeonDot(Extended(simd)),
            #[cfg(target_arch = "x86_64")]
            (Token::Avx2(simd), false) => DotToken::Avx2(simd),
            #[cfg(target_arch = "x86_64")]
            (Token::Avx2(simd), true) => DotToken::AvxVnni(Extended(simd)),
            #[cfg(target_arch = "x86_64")]
            // Few processors have AVX-512 without VNNI, and kernels for them would add to every build.
            // SAFETY: AVX-512 is chosen only where there is AVX2.
            (Token::Avx512(_), false) => DotToken::Avx2(unsafe { super::avx2::Avx2::new_unchecked() }),
            #[cfg(target_arch = "x86_64")]
            (Token::Avx512(simd), true) => DotToken::Avx512Vnni(Extended(simd)),
        }
    }
}

/// Evaluates `$body` with the [`ByteDot`] token of an [`Isa`]. The instruction set is not yet on.
macro_rules! with_dot_token {
    ($isa:expr, |$dot:ident| $body:expr) => {
        match $crate::simd::DotToken::of($isa) {
            #[cfg(test)]
            $crate::simd::DotToken::Wide($dot) => $body,
            $crate::simd::DotToken::Portable($dot) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::simd::DotToken::Neon($dot) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::simd::DotToken::NeonDot($dot) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::DotToken::Avx2($dot) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::DotToken::AvxVnni($dot) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::DotToken::Avx512Vnni($dot) => $body,
        }
    };
}
pub(crate) use with_dot_token;

macro_rules! portable {
    ($token:ty, $products:ident, $code:ty, pays: $pays:literal) => {
        impl ByteDot for $token {
            type Simd = Self;
            const PAYS: bool = $pays;
            const PRODUCTS: Products = Products::$products;

            #[inline(always)]
            fn simd(self) -> Self {
                self
            }

            #[inline(never)]
            fn dot(self, sums: Bits<Self>, codes: Bits<Self>, factors: Bits<Self>) -> Bits<Self> {
                let (mut sums, codes, factors) = (sums.to_array(), codes.to_array(), factors.to_array());
                for lane in 0..Bits::<Self>::LANES {
                    let mut sum = sums[lane].to_bits().cast_signed();
                    for shift in [0, 8, 16, 24] {
                        let (code, factor) = (codes[lane].to_bits() >> shift, factors[lane].to_bits() >> shift);
                        sum = sum.wrapping_add(i32::from(code as $code) * i32::from(factor as i8));
                    }
                    sums[lane] = f32::from_bits(sum.cast_unsigned());
                }
                Vector::load(self, &sums)
            }

            #[inline(always)]
            fn look_up(self, table: &[u8; 16], places: Bits<Self>) -> Bits<Self> {
                places.map_lanes(|lane| f32::from_ne_bytes(lane.to_ne_bytes().map(|at| table[usize::from(at & 15)])))
            }
        }
    };
}
portable!(Portable<4, 8, 2>, Signed, i8, pays: false);
// So that any processor tests what VNNI does.
#[cfg(test)]
portable!(Portable<16, 16, 8>, Unsigned, u8, pays: true);

/// The rest of an implementation for [`Extended`], given how it multiplies.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! extended {
    ($simd:ty, $features:literal, $products:ident) => {
        type Simd = $simd;
        const PRODUCTS: Products = Products::$products;

        #[inline(always)]
        fn simd(self) -> $simd {
            self.0
        }

        $crate::simd::intrinsics::vectorize!($features);
    };
}

#[cfg(target_arch = "x86_64")]
#[allow(clippy::missing_transmute_annotations, reason = "they are all between a register's types")]
mod x86 {
    use std::arch::{asm, x86_64::*};
    use std::mem::transmute as recast;

    use super::super::avx2::{Avx2, F32x8};
    use super::super::avx512::{Avx512, F32x16};
    use super::super::intrinsics::methods;
    use super::{ByteDot, Extended, Products};

    /// Gives `sums` back, where the compiler cannot see it. That would regroup sums of integers, and spill the products.
    #[inline]
    #[target_feature(enable = "avx")]
    fn in_order(mut sums: __m256i) -> __m256i {
        // SAFETY: it is no instruction.
        unsafe { asm!("/* {0} */", inout(ymm_reg) sums, options(nomem, nostack, preserves_flags)) };
        sums
    }

    impl ByteDot for Avx2 {
        type Simd = Self;
        const PRODUCTS: Products = Products::Paired;

        #[inline(always)]
        fn simd(self) -> Self {
            self
        }

        methods! {
            fn dot(self, sums: F32x8, codes: F32x8, factors: F32x8) -> F32x8 {
                let products = _mm256_maddubs_epi16(recast(codes.0), recast(factors.0));
                F32x8(recast(in_order(_mm256_add_epi16(recast(sums.0), products))))
            }
            fn totals(self, sums: F32x8) -> F32x8 {
                F32x8(_mm256_cvtepi32_ps(_mm256_madd_epi16(recast(sums.0), _mm256_set1_epi16(1))))
            }
            fn look_up(self, table: &[u8; 16], places: F32x8) -> F32x8 {
                F32x8(recast(_mm256_shuffle_epi8(recast([*table; 2]), recast(places.0))))
            }
        }
    }

    impl ByteDot for Extended<Avx2> {
        extended!(Avx2, "avx2,fma,f16c,avxvnni", Unsigned);

        methods! {
            fn dot(self, sums: F32x8, codes: F32x8, factors: F32x8) -> F32x8 {
                F32x8(recast(in_order(_mm256_dpbusd_avx_epi32(recast(sums.0), recast(codes.0), recast(factors.0)))))
            }
            fn look_up(self, table: &[u8; 16], places: F32x8) -> F32x8 {
                F32x8(recast(_mm256_shuffle_epi8(recast([*table; 2]), recast(places.0))))
            }
        }
    }

    impl ByteDot for Extended<Avx512> {
        extended!(Avx512, "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni", Unsigned);

        methods! {
            fn dot(self, sums: F32x16, codes: F32x16, factors: F32x16) -> F32x16 {
                F32x16(recast(_mm512_dpbusd_epi32(recast(sums.0), recast(codes.0), recast(factors.0))))
            }
            fn look_up(self, table: &[u8; 16], places: F32x16) -> F32x16 {
                F32x16(recast(_mm512_shuffle_epi8(recast([*table; 4]), recast(places.0))))
            }
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::{aarch64::*, asm};

    use super::super::intrinsics::methods;
    use super::super::neon::{F32x4, Neon};
    use super::{ByteDot, Extended, Products};

    impl ByteDot for Neon {
        type Simd = Self;
        const PRODUCTS: Products = Products::Signed;

        #[inline(always)]
        fn simd(self) -> Self {
            self
        }

        methods! {
            fn dot(self, sums: F32x4, codes: F32x4, factors: F32x4) -> F32x4 {
                let (codes, factors) = (vreinterpretq_s8_f32(codes.0), vreinterpretq_s8_f32(factors.0));
                // No factor is -128, so two products fit in 16 bits.
                let pairs = vpaddq_s16(vmull_s8(vget_low_s8(codes), vget_low_s8(factors)), vmull_high_s8(codes, factors));
                F32x4(vreinterpretq_f32_s32(vpadalq_s16(vreinterpretq_s32_f32(sums.0), pairs)))
            }
            fn look_up(self, table: &[u8; 16], places: F32x4) -> F32x4 {
                F32x4(vreinterpretq_f32_u8(vqtbl1q_u8(vld1q_u8(table.as_ptr()), vreinterpretq_u8_f32(places.0))))
            }
        }
    }

    /// Its intrinsic is not stable in the oldest Rust that is supported. If it were `pure`, the compiler would reorder a
    /// tile's products, and spill them.
    #[inline]
    #[target_feature(enable = "neon,dotprod")]
    fn sdot(mut sums: float32x4_t, codes: float32x4_t, factors: float32x4_t) -> float32x4_t {
        // SAFETY: the feature is on, and the instruction touches only these registers.
        unsafe {
            asm!(
                "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                inout(vreg) sums, in(vreg) codes, in(vreg) factors,
                options(nomem, nostack, preserves_flags)
            );
        }
        sums
    }

    impl ByteDot for Extended<Neon> {
        extended!(Neon, "neon,dotprod", Signed);

        methods! {
            fn dot(self, sums: F32x4, codes: F32x4, factors: F32x4) -> F32x4 { F32x4(sdot(sums.0, codes.0, factors.0)) }
        }

        #[inline(always)]
        fn look_up(self, table: &[u8; 16], places: F32x4) -> F32x4 {
            self.0.look_up(table, places)
        }
    }
}
