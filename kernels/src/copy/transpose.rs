//! Transposes in squares, so that each cache line is used whole on both sides before it is evicted.

use super::{Axis, copy_elements};
use crate::Isa;

/// A cache line of four-byte elements.
const SIDE: usize = 16;

/// Copies a plane whose target is contiguous along `inner` and whose source is contiguous along `outer`.
///
/// # Safety
/// As for [`super::copy_strided`].
pub(super) unsafe fn plane<T: Copy>(isa: Isa, inner: Axis, outer: Axis, source: *const T, target: *mut T) {
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() == 4 && isa >= Isa::Avx2 {
        // SAFETY: the caller's promises are passed on, and the current instruction set is one that the processor has.
        return unsafe { avx2::plane(inner, outer, source.cast(), target.cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = isa;
    let (across, down) = (Axis { len: SIDE, target: 1, ..inner }, Axis { len: SIDE, source: 1, ..outer });
    // SAFETY: each square lies within the plane.
    unsafe { in_squares(inner, outer, source, target, |source, target| copy_elements(across, down, source, target)) }
}

/// Calls `square` at the corner of each whole square, and copies the edges that are left.
///
/// # Safety
/// As for [`plane`].
#[inline(always)]
unsafe fn in_squares<T: Copy>(
    inner: Axis,
    outer: Axis,
    source: *const T,
    target: *mut T,
    square: impl Fn(*const T, *mut T),
) {
    let corner = |column: usize, row: usize| {
        let (column, row) = (column as isize, row as isize);
        (source.wrapping_offset(column * inner.source + row), target.wrapping_offset(column + row * outer.target))
    };
    let (columns, rows) = (inner.len / SIDE * SIDE, outer.len / SIDE * SIDE);
    for row in (0..rows).step_by(SIDE) {
        for column in (0..columns).step_by(SIDE) {
            let (source, target) = corner(column, row);
            square(source, target);
        }
    }
    // SAFETY: both edges lie within the plane.
    unsafe {
        let (source, target) = corner(columns, 0);
        copy_elements(Axis { len: rows, ..outer }, Axis { len: inner.len - columns, ..inner }, source, target);
        let (source, target) = corner(0, rows);
        copy_elements(inner, Axis { len: outer.len - rows, ..outer }, source, target);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Axis, SIDE, in_squares};

    /// # Safety
    /// As for [`super::plane`], on a processor that has AVX2.
    #[target_feature(enable = "avx2")]
    pub(super) unsafe fn plane(inner: Axis, outer: Axis, source: *const f32, target: *mut f32) {
        // SAFETY: the four strips of two halves make up one square, which lies within the plane.
        unsafe {
            in_squares(inner, outer, source, target, |source, target| {
                for row in (0..SIDE as isize).step_by(4) {
                    for column in [0, 8] {
                        let source = source.offset(column * inner.source + row);
                        strip(source, inner.source, target.offset(column + row * outer.target), outer.target);
                    }
                }
            });
        }
    }

    /// Turns eight rows of four elements into four rows of eight. Shuffles change no bits.
    ///
    /// # Safety
    /// Those rows must be valid for reading and for writing.
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn strip(source: *const f32, source_stride: isize, target: *mut f32, target_stride: isize) {
        // SAFETY: the caller vouches for these rows.
        unsafe {
            let pair = |row: isize| {
                _mm256_loadu2_m128(source.offset((row + 4) * source_stride), source.offset(row * source_stride))
            };
            let (a, b, c, d) = (pair(0), pair(1), pair(2), pair(3));
            let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            _mm256_storeu_ps(target, _mm256_shuffle_ps::<0x44>(ab_low, cd_low));
            _mm256_storeu_ps(target.offset(target_stride), _mm256_shuffle_ps::<0xee>(ab_low, cd_low));
            _mm256_storeu_ps(target.offset(2 * target_stride), _mm256_shuffle_ps::<0x44>(ab_high, cd_high));
            _mm256_storeu_ps(target.offset(3 * target_stride), _mm256_shuffle_ps::<0xee>(ab_high, cd_high));
        }
    }
}
