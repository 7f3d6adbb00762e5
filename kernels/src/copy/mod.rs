//! Copies between any two strided layouts, bit for bit.

#[cfg(target_arch = "x86_64")]
mod streamed;
mod transpose;

use bytemuck::Pod;
use std::ptr;

/// Rows shorter than this are not worth a loop or a call of their own.
const SHORT_ROW: usize = 8;

/// One axis of a copy, with its strides in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// How many positions there are.
    pub len: usize,
    /// The source's stride.
    pub source: isize,
    /// The target's stride.
    pub target: isize,
}

const UNIT: Axis = Axis { len: 1, source: 1, target: 1 };

/// Copies elements of `size` bytes. `axes` lists the innermost first, and the first two are copied as one plane.
///
/// `whole_bytes` is the size of the copy that this one is a part of, which only decides how the cache is used.
///
/// # Safety
/// Both pointers must be aligned to `size`. Each position that the axes reach must be valid for reading from `source`
/// and for writing from `target`, and no element may be both read and written.
///
/// # Panics
/// If `size` is not 1, 2, 4 or 8.
pub unsafe fn copy_strided(size: usize, axes: &[Axis], source: *const u8, target: *mut u8, whole_bytes: usize) {
    // SAFETY: the caller's promises are passed on, for a type of the same size.
    unsafe {
        match size {
            1 => copy_planes::<u8>(axes, source, target, whole_bytes),
            2 => copy_planes::<u16>(axes, source.cast(), target.cast(), whole_bytes),
            4 => copy_planes::<u32>(axes, source.cast(), target.cast(), whole_bytes),
            8 => copy_planes::<u64>(axes, source.cast(), target.cast(), whole_bytes),
            _ => panic!("cannot copy elements of {size} bytes"),
        }
    }
}

/// # Safety
/// As for [`copy_strided`].
unsafe fn copy_planes<T: Pod>(axes: &[Axis], source: *const T, target: *mut T, whole_bytes: usize) {
    // SAFETY: each call reaches a part of what `axes` reaches.
    unsafe {
        match *axes {
            [] => copy_plane(UNIT, UNIT, source, target, whole_bytes),
            [inner] => copy_plane(inner, UNIT, source, target, whole_bytes),
            [inner, outer] => copy_plane(inner, outer, source, target, whole_bytes),
            [ref rest @ .., outer] => {
                each(outer, source, target, |source, target| copy_planes(rest, source, target, whole_bytes))
            }
        }
    }
}

/// # Safety
/// As for [`copy_strided`].
#[inline]
unsafe fn copy_plane<T: Pod>(inner: Axis, outer: Axis, source: *const T, target: *mut T, whole_bytes: usize) {
    // SAFETY: each arm reads and writes just the positions of the plane.
    unsafe {
        match (inner.source, inner.target) {
            _ if inner.len < SHORT_ROW && outer.len > inner.len => copy_elements(outer, inner, source, target),
            (1, 1) => each(outer, source, target, |source, target| ptr::copy_nonoverlapping(source, target, inner.len)),
            (0, 1) => each(outer, source, target, |source, target| {
                std::slice::from_raw_parts_mut(target, inner.len).fill(*source);
            }),
            (_, 1) if outer.source == 1 => transpose::plane(inner, outer, source, target, whole_bytes),
            (1, _) if outer.target == 1 => transpose::plane(outer, inner, source, target, whole_bytes),
            _ => copy_elements(inner, outer, source, target),
        }
    }
}

/// # Safety
/// As for [`copy_strided`].
#[inline(always)]
unsafe fn copy_elements<T: Copy>(inner: Axis, outer: Axis, source: *const T, target: *mut T) {
    // SAFETY: these are the positions of the plane.
    each(outer, source, target, |source, target| each(inner, source, target, |from, to| unsafe { *to = *from }));
}

/// Calls `visit` at each position of `axis`.
#[inline(always)]
fn each<T>(axis: Axis, source: *const T, target: *mut T, mut visit: impl FnMut(*const T, *mut T)) {
    for index in 0..axis.len as isize {
        visit(source.wrapping_offset(index * axis.source), target.wrapping_offset(index * axis.target));
    }
}

/// Fills `target` with the position of each element of the source, innermost axis first, counting from `start`.
///
/// The axes' target strides must be those of a contiguous `target`.
///
/// ```
/// use dimwise_kernels::copy::{Axis, positions};
///
/// let mut target = [0; 6];
/// positions(&[Axis { len: 3, source: -1, target: 1 }, Axis { len: 2, source: 10, target: 3 }], 1, &mut target);
/// assert_eq!(target, [1, 0, -1, 11, 10, 9]);
/// ```
pub fn positions(axes: &[Axis], start: i64, target: &mut [i64]) {
    let at = |axis: Axis, index: usize| start.wrapping_add((index as i64).wrapping_mul(axis.source as i64));
    match *axes {
        [] => target.fill(start),
        [inner] => target.iter_mut().enumerate().for_each(|(index, position)| *position = at(inner, index)),
        [ref rest @ .., outer] => {
            for (index, part) in target.chunks_mut(outer.target as usize).enumerate() {
                positions(rest, at(outer, index), part);
            }
        }
    }
}
