//! Copies between dense rows and rows whose elements are a step apart, as a strided window reads them.

use crate::matmul::Real;
use crate::simd::{Isa, Simd, Vector, with_simd};

/// The shape of such a copy.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub count: usize,
    pub len: usize,
    /// From one row to the next, on the dense side.
    pub dense_stride: usize,
    /// From one row to the next, on the other side.
    pub spread_stride: usize,
    /// From one element to the next, on the other side.
    pub step: usize,
}

impl Rows {
    /// Whether there is anything to copy, with vectors. That takes room for a whole step after every element.
    fn fit_vectors(&self, dense: usize, spread: usize) -> bool {
        let fits =
            |stride: usize, len: usize, room| (self.count - 1).saturating_mul(stride).saturating_add(len) <= room;
        self.count > 0
            && (1..=2).contains(&self.step)
            && fits(self.dense_stride, self.len, dense)
            && fits(self.spread_stride, self.len.saturating_mul(self.step), spread)
    }

    /// Calls `visit(dense position, spread position)` for the elements of each row from `first` on.
    fn for_each_from(&self, first: usize, mut visit: impl FnMut(usize, usize)) {
        for index in first..self.len {
            for row in 0..self.count {
                visit(row * self.dense_stride + index, row * self.spread_stride + index * self.step);
            }
        }
    }

    /// Copies from the spread rows to the dense ones.
    #[inline(never)]
    pub fn gather<T: Real>(self, isa: Isa, spread: &[T], dense: &mut [T]) {
        let mut done = 0;
        if self.fit_vectors(dense.len(), spread.len()) {
            // SAFETY: just checked.
            done = with_simd!(isa, |simd| unsafe { self.gather_vectors(simd, spread.as_ptr(), dense.as_mut_ptr()) });
        }
        self.for_each_from(done, |to, from| dense[to] = spread[from]);
    }

    /// Adds the dense rows to the spread ones.
    #[inline(never)]
    pub fn scatter_add<T: Real>(self, isa: Isa, dense: &[T], spread: &mut [T]) {
        let mut done = 0;
        if self.fit_vectors(dense.len(), spread.len()) {
            // SAFETY: just checked.
            done = with_simd!(isa, |simd| unsafe { self.scatter_vectors(simd, dense.as_ptr(), spread.as_mut_ptr()) });
        }
        self.for_each_from(done, |from, to| spread[to] += dense[from]);
    }

    /// Gives how many elements of each row it has done.
    ///
    /// # Safety
    /// The slices behind the pointers must [fit vectors](Self::fit_vectors).
    #[inline(always)]
    unsafe fn gather_vectors<T: Real, S: Simd>(self, simd: S, spread: *const T, dense: *mut T) -> usize {
        let lanes = T::Vector::<S>::LANES;
        if self.len < lanes && self.step == 2 {
            return 0;
        }
        for row in 0..self.count {
            // SAFETY: every access is within the row's `len` elements, or its `len * step` on the spread side.
            unsafe {
                let (from, to) = (spread.add(row * self.spread_stride), dense.add(row * self.dense_stride));
                if self.len < lanes {
                    let values = T::Vector::<S>::load_partial(simd, std::slice::from_raw_parts(from, self.len));
                    values.store_partial(std::slice::from_raw_parts_mut(to, self.len));
                    continue;
                }
                // The last vector overlaps the one before it, which is cheaper than a partial one.
                for vector in 0..self.len.div_ceil(lanes) {
                    let index = (vector * lanes).min(self.len - lanes);
                    let mut values = T::Vector::<S>::read(simd, from.add(index * self.step));
                    if self.step == 2 {
                        values = even_lanes(values, Vector::read(simd, from.add(2 * index + lanes)));
                    }
                    values.write(to.add(index));
                }
            }
        }
        self.len
    }

    /// Gives how many elements of each row it has done.
    ///
    /// # Safety
    /// The slices behind the pointers must [fit vectors](Self::fit_vectors).
    #[inline(always)]
    unsafe fn scatter_vectors<T: Real, S: Simd>(self, simd: S, dense: *const T, spread: *mut T) -> usize {
        let lanes = T::Vector::<S>::LANES;
        let (vectors, tail) = (self.len / lanes, self.len % lanes);
        for row in 0..self.count {
            // SAFETY: every access is within the row's `len` elements, or its `len * step` on the spread side.
            unsafe {
                let (mut from, mut to) = (dense.add(row * self.dense_stride), spread.add(row * self.spread_stride));
                for _ in 0..vectors {
                    let mut values = T::Vector::<S>::read(simd, from);
                    if self.step == 2 {
                        let [low, high] = values.interleave(Vector::zero(simd));
                        (low + Vector::read(simd, to)).write(to);
                        (values, to) = (high, to.add(lanes));
                    }
                    (values + Vector::read(simd, to)).write(to);
                    (from, to) = (from.add(lanes), to.add(lanes));
                }
                if tail > 0 && self.step == 1 {
                    let (from, to) = (std::slice::from_raw_parts(from, tail), std::slice::from_raw_parts_mut(to, tail));
                    (T::Vector::<S>::load_partial(simd, from) + Vector::load_partial(simd, to)).store_partial(to);
                }
            }
        }
        if self.step == 1 { self.len } else { self.len - tail }
    }
}

/// Interleaving again and again comes round to where it began, so one turn short of that is its inverse.
#[inline(always)]
fn even_lanes<V: Vector>(first: V, second: V) -> V {
    let mut pair = [first, second];
    for _ in 0..V::LANES.ilog2() {
        pair = pair[0].interleave(pair[1]);
    }
    pair[0]
}
