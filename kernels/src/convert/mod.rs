//! Conversion between `f64`, `f32`, `f16`, `bf16`, `i64`, `i32`, `u32` and `u8`.
//!
//! It follows `as`. Conversion to a float rounds once, to nearest even. A float goes to an integer by truncating and
//! saturating, with NaN as zero. Between integers, values wrap.

use half::{bf16, f16};

use crate::Isa;
use crate::simd::{Simd, Vector, VectorF32, with_simd};

/// Converts each element of `source` into `target`.
///
/// ```
/// use dimwise_kernels::convert::convert;
///
/// let mut bytes = [0_u8; 3];
/// convert(&[-1.0_f32, 2.9, 300.0], &mut bytes);
/// assert_eq!(bytes, [0, 2, 255]);
/// ```
///
/// # Panics
/// If the lengths differ.
#[inline]
#[track_caller]
pub fn convert<From: Convert<To>, To>(source: &[From], target: &mut [To]) {
    assert!(source.len() == target.len(), "cannot convert {} elements into {}", source.len(), target.len());
    From::convert_on(Isa::current(), source, target);
}

/// A type that [`convert`] can turn into `To`.
pub trait Convert<To>: Sized {
    /// The loop behind [`convert`], which has checked the lengths.
    #[doc(hidden)]
    fn convert_on(isa: Isa, source: &[Self], target: &mut [To]);
}

/// Implements [`Convert`] by `$body` from each type in the first list to each in the second.
macro_rules! conversions {
    ([$($from:ty),*] => $to:tt, $body:expr) => {
        $(conversions!($from => $to, $body);)*
    };
    ($from:ty => [$($to:ty),*], $body:expr) => {$(
        impl Convert<$to> for $from {
            fn convert_on(isa: Isa, source: &[$from], target: &mut [$to]) {
                let run: fn(Isa, &[$from], &mut [$to]) = $body;
                run(isa, source, target);
            }
        }
    )*};
}

conversions!([f64, f32, i64, i32, u32, u8] => [f64, f32, i64, i32, u32, u8], |isa, source, target| {
    with_simd!(isa, |simd| each(source, target, |value| value as _))
});
conversions!([f16] => [f32], |isa, source, target| with_simd!(isa, |simd| widen_f16(simd, source, target)));
conversions!([f32] => [f16], |isa, source, target| with_simd!(isa, |simd| narrow_f16(simd, source, target)));
conversions!([bf16] => [f32], |isa, source, target| with_simd!(isa, |simd| each(source, target, widen_bf16)));
conversions!([f32] => [bf16], |isa, source, target| with_simd!(isa, |simd| each(source, target, narrow_bf16)));
conversions!([f16, bf16] => [f64, f16, bf16, i64, i32, u32, u8], |isa, source, target| {
    through_f32(isa, source, target, Convert::convert_on)
});
conversions!([i64, i32, u32, u8] => [f16, bf16], |isa, source, target| {
    through_f32(isa, source, target, |_, source, singles| {
        each(source, singles, |value| {
            let nearest = value as f32;
            round_to_odd(nearest, i128::from(value).unsigned_abs(), nearest.abs() as u128)
        });
    })
});
conversions!([f64] => [f16, bf16], |isa, source, target| {
    through_f32(isa, source, target, |_, source, singles| {
        each(source, singles, |value| {
            let nearest = value as f32;
            round_to_odd(nearest, value.abs(), nearest.abs().into())
        });
    })
});

#[inline(always)]
fn each<From: Copy, To>(source: &[From], target: &mut [To], function: impl Fn(From) -> To) {
    for (result, value) in target.iter_mut().zip(source) {
        *result = function(*value);
    }
}

fn through_f32<From, To>(isa: Isa, source: &[From], target: &mut [To], first_step: fn(Isa, &[From], &mut [f32]))
where
    f32: Convert<To>,
{
    const BLOCK: usize = 256;
    let mut singles = [0.0; BLOCK];
    for (source, target) in source.chunks(BLOCK).zip(target.chunks_mut(BLOCK)) {
        let singles = &mut singles[..source.len()];
        first_step(isa, source, singles);
        f32::convert_on(isa, singles, target);
    }
}

/// Of the two `f32` around an inexact value, the one whose last bit is set. Rounding that to half precision gives what
/// rounding the value would, whereas `nearest` may have become a tie.
#[inline(always)]
fn round_to_odd<T: PartialOrd>(nearest: f32, exact_magnitude: T, nearest_magnitude: T) -> f32 {
    let rounded_up = nearest_magnitude > exact_magnitude;
    let inexact = rounded_up || nearest_magnitude < exact_magnitude;
    f32::from_bits((nearest.to_bits() - u32::from(rounded_up)) | u32::from(inexact))
}

#[inline(always)]
fn widen_bf16(value: bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}

#[inline(always)]
fn narrow_bf16(value: f32) -> bf16 {
    const QUIET_BIT: u32 = 1 << 22;
    let bits = value.to_bits();
    let odd = (bits >> 16) & 1;
    let rounded = if value.is_nan() { bits | QUIET_BIT } else { bits.wrapping_add(0x7fff + odd) };
    bf16::from_bits((rounded >> 16) as u16)
}

#[inline(always)]
fn widen_f16<S: Simd>(simd: S, source: &[f16], target: &mut [f32]) {
    let lanes = S::F32::LANES;
    for (source, target) in source.chunks_exact(lanes).zip(target.chunks_exact_mut(lanes)) {
        S::F32::load_f16(simd, source).store(target);
    }
    let done = source.len() / lanes * lanes;
    each(&source[done..], &mut target[done..], f16::to_f32);
}

#[inline(always)]
fn narrow_f16<S: Simd>(simd: S, source: &[f32], target: &mut [f16]) {
    let lanes = S::F32::LANES;
    for (source, target) in source.chunks_exact(lanes).zip(target.chunks_exact_mut(lanes)) {
        S::F32::load(simd, source).store_f16(target);
    }
    let done = source.len() / lanes * lanes;
    each(&source[done..], &mut target[done..], f16::from_f32);
}

#[cfg(test)]
mod tests;
