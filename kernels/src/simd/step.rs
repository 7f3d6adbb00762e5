//! The step of a matrix product's sums, on lanes that hold one number each or a pair of bf16.

use super::{Float, Simd, Vector};

/// Proof that the processor has an instruction set, with a way to multiply lanes.
pub(crate) trait Step<T: Float>: Copy {
    type Simd: Simd;

    fn simd(self) -> Self::Simd;

    /// As [`Simd::vectorize`].
    #[inline(always)]
    fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
        self.simd().vectorize(body)
    }

    /// Adds to each lane of `sums` the product of those lanes of the factors.
    fn add_product(self, sums: Lanes<T, Self>, factors: [Lanes<T, Self>; 2]) -> Lanes<T, Self>;
}

pub(crate) type Lanes<T, M> = <T as Float>::Vector<<M as Step<T>>::Simd>;

/// A factor's lane is one number.
#[derive(Clone, Copy)]
pub(crate) struct Single<S>(pub S);

impl<T: Float, S: Simd> Step<T> for Single<S> {
    type Simd = S;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn add_product(self, sums: T::Vector<S>, [left, right]: [T::Vector<S>; 2]) -> T::Vector<S> {
        left.mul_add(right, sums)
    }
}

/// A factor's lane is the bits of two bf16. The product of the high halves is added, and then that of the low ones.
#[cfg(any(test, target_arch = "x86_64"))]
#[derive(Clone, Copy)]
pub(crate) struct Paired<S>(S);

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m512, __m512bh, _mm512_dpbf16_ps};
    use std::mem::transmute;

    use super::super::avx512::{Avx512, F32x16};
    use super::super::{Isa, Token, intrinsics::methods};
    use super::{Paired, Step};

    impl Paired<Avx512> {
        pub fn avx512(isa: Isa) -> Option<Self> {
            match isa.token() {
                Token::Avx512(simd) if isa.has_bf16() => Some(Paired(simd)),
                _ => None,
            }
        }
    }

    /// The instruction takes a subnormal factor or sum for zero.
    impl Step<f32> for Paired<Avx512> {
        type Simd = Avx512;

        #[inline(always)]
        fn simd(self) -> Avx512 {
            self.0
        }

        super::super::intrinsics::vectorize!("avx512f,avx512bw,avx512dq,avx512vl,avx512bf16");

        methods! {
            fn add_product(self, sums: F32x16, factors: [F32x16; 2]) -> F32x16 {
                let [left, right] = transmute::<[__m512; 2], [__m512bh; 2]>([factors[0].0, factors[1].0]);
                F32x16(_mm512_dpbf16_ps(sums.0, left, right))
            }
        }
    }
}

/// So that any processor can test how pairs are packed.
#[cfg(test)]
mod wide {
    use super::super::{Isa, Token, Vector, VectorF32, portable::Portable};
    use super::{Lanes, Paired, Step};

    type Wide = Portable<16, 16, 8>;

    impl Paired<Wide> {
        pub fn wide(isa: Isa) -> Option<Self> {
            if let Token::Wide(simd) = isa.token() { Some(Paired(simd)) } else { None }
        }
    }

    impl Step<f32> for Paired<Wide> {
        type Simd = Wide;

        #[inline(always)]
        fn simd(self) -> Wide {
            self.0
        }

        #[inline(always)]
        fn add_product(self, sums: Lanes<f32, Self>, [left, right]: [Lanes<f32, Self>; 2]) -> Lanes<f32, Self> {
            let high = Lanes::<f32, Self>::splat(self.0, f32::from_bits(0xffff_0000));
            left.shift_bits_left(16).mul_add(right.shift_bits_left(16), (left & high).mul_add(right & high, sums))
        }
    }
}
