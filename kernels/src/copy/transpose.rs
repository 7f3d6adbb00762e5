//! Transposes in squares, so that each cache line is used whole on both sides before it is evicted.

use super::{Axis, copy_elements};
use crate::Isa;
use crate::simd::{Float, MAX_LANES, Simd, Vector, prefetch, with_simd};
use bytemuck::Pod;

/// A cache line of four-byte elements, and a whole number of any vector.
pub(super) const SIDE: usize = MAX_LANES;

/// Copies a plane whose target is contiguous along `inner` and whose source is contiguous along `outer`.
///
/// # Safety
/// As for [`super::copy_strided`].
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) unsafe fn plane<T: Pod>(inner: Axis, outer: Axis, source: *const T, target: *mut T, whole_bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    if super::streamed::pays(inner.len * size_of::<T>(), whole_bytes) {
        // SAFETY: it is the same plane.
        return unsafe { super::streamed::plane(inner, outer, source, target) };
    }
    // SAFETY: as above.
    unsafe { in_squares(inner, outer, source, target, SIDE as isize) }
}

/// Copies such a plane. While a square is copied, the one that lies `ahead` elements further in the source is fetched.
///
/// # Safety
/// As for [`super::copy_strided`].
pub(super) unsafe fn in_squares<T: Copy>(inner: Axis, outer: Axis, source: *const T, target: *mut T, ahead: isize) {
    let corner = |column: usize, row: usize| {
        let (column, row) = (column as isize, row as isize);
        (source.wrapping_offset(column * inner.source + row), target.wrapping_offset(column + row * outer.target))
    };
    let (columns, rows) = (inner.len / SIDE * SIDE, outer.len / SIDE * SIDE);
    let (across, down) = (Axis { len: SIDE, ..inner }, Axis { len: SIDE, ..outer });
    // SAFETY: the squares and the two edges lie within the plane. A float of the same size carries any bits.
    unsafe {
        with_simd!(Isa::current(), |simd| for row in (0..rows).step_by(SIDE) {
            for column in (0..columns).step_by(SIDE) {
                // The processor cannot follow so many streams by itself. Where a square's rows straddle two cache
                // lines, the first came with the square before, so it is the end that is asked for.
                for line in 0..SIDE {
                    prefetch(corner(column + line, row + SIDE - 1).0.wrapping_offset(ahead));
                    prefetch(corner(column + SIDE - 1, row + SIDE + line).1);
                }
                let (source, target) = corner(column, row);
                match size_of::<T>() {
                    4 => square::<f32, _>(simd, source.cast(), inner.source, target.cast(), outer.target),
                    8 => square::<f64, _>(simd, source.cast(), inner.source, target.cast(), outer.target),
                    _ => copy_elements(across, down, source, target),
                }
            }
        });
        let (source, target) = corner(columns, 0);
        copy_elements(Axis { len: rows, ..outer }, Axis { len: inner.len - columns, ..inner }, source, target);
        let (source, target) = corner(0, rows);
        copy_elements(inner, Axis { len: outer.len - rows, ..outer }, source, target);
    }
}

/// Rows whose stride is a power of two evict one another from the cache, so each is written once and whole.
///
/// # Safety
/// The square must be valid for reading at `source` and for writing at `target`.
#[inline(always)]
unsafe fn square<T: Float, S: Simd>(
    simd: S,
    source: *const T,
    source_stride: isize,
    target: *mut T,
    target_stride: isize,
) {
    let lanes = T::Vector::<S>::LANES;
    let mut turned = [[T::ZERO; SIDE]; SIDE];
    let mut vectors = [T::Vector::<S>::zero(simd); MAX_LANES];
    for column in (0..SIDE / lanes).map(|block| block * lanes) {
        for row in (0..SIDE / lanes).map(|block| block * lanes) {
            for (lane, vector) in vectors[..lanes].iter_mut().enumerate() {
                // SAFETY: these lanes lie within the square.
                *vector =
                    unsafe { Vector::read(simd, source.offset((column + lane) as isize * source_stride).add(row)) };
            }
            Vector::transpose(&mut vectors);
            for (vector, line) in vectors[..lanes].iter().zip(&mut turned[row..]) {
                vector.store(&mut line[column..]);
            }
        }
    }
    for (row, line) in turned.iter().enumerate() {
        // SAFETY: this is one row of the square.
        unsafe { *target.offset(row as isize * target_stride).cast() = *line };
    }
}
