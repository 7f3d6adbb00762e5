//! Copies blocks of an operand into the order that the micro-kernel reads them in, widening them on the way.

use super::format::{Element, Real};
use super::matrix::{Matrix, ranges};
use super::tile::{Panels, TileShape};
use crate::simd::{Isa, MAX_LANES, Simd, Vector, prefetch, with_simd};

/// Rows that are read side by side, which keeps several streams of memory in flight.
const STREAMS: usize = 8;

/// A block that spans no more than this stays in the first cache, and is not worth packing.
pub(super) const IN_PLACE_BYTES: usize = 32 << 10;

impl<'a, T: Real> Matrix<'a, T> {
    /// This as a plain matrix: where it lies if it is one, or else copied to `buffer` at the [`padded_stride`].
    pub fn as_left(self, isa: Isa, buffer: &'a mut [T]) -> Matrix<'a, T> {
        if self.is_plain() { self } else { self.to_rows(isa, buffer, padded_stride(self.columns())) }
    }

    /// This as panels: where it lies if that is as fast, or else copied to `buffer`.
    pub fn as_right(self, isa: Isa, buffer: &'a mut [T]) -> Panels<'a, T> {
        self.small_panels(isa).unwrap_or_else(|| self.to_panels(isa, buffer))
    }

    /// This where it lies, if the micro-kernel can read it there as fast as a copy.
    pub(super) fn small_panels(self, isa: Isa) -> Option<Panels<'a, T>> {
        if self.is_compact() { Panels::in_place(isa, self) } else { None }
    }

    /// Whether all the rows start within the reach of the first cache.
    pub(super) fn is_compact(&self) -> bool {
        self.strides()[0].unsigned_abs().saturating_mul(self.rows()) <= IN_PLACE_BYTES / size_of::<T>()
    }

    /// Copies this into `buffer` as panels. It needs room for whole panels.
    fn to_panels<'b>(self, isa: Isa, buffer: &'b mut [T]) -> Panels<'b, T> {
        let width = TileShape::of::<T>(isa).columns;
        self.pack(isa, buffer, width);
        Panels::packed(isa, buffer, self.shape())
    }

    /// Copies this into `buffer` as rows that start `row_stride` apart, which must be a whole number of vectors.
    ///
    /// The last vector of each row is padded with zeros.
    pub fn to_rows<'b>(self, isa: Isa, buffer: &'b mut [T], row_stride: usize) -> Matrix<'b, T> {
        assert!(self.columns() <= row_stride);
        self.pack(isa, buffer, row_stride);
        Matrix::new(buffer, self.shape(), row_stride)
    }

    fn pack(&self, isa: Isa, buffer: &mut [T], width: usize) {
        // SAFETY: it is this matrix's own format.
        unsafe { (self.format().pack)(isa, self, buffer, width) }
    }
}

/// A row stride for [`Matrix::to_rows`] that is not a large power of two, which would crowd rows into few cache sets.
pub(crate) fn padded_stride(columns: usize) -> usize {
    (columns.div_ceil(MAX_LANES) | 1) * MAX_LANES
}

/// Writes `source` as row-major panels of `width` columns, one after another.
///
/// # Safety
/// `source` must be stored as `E`.
pub(super) unsafe fn pack<T: Real, E: Element<T>>(isa: Isa, source: &Matrix<T>, target: &mut [T], width: usize) {
    let [rows, columns] = source.shape();
    assert!(TileShape::of::<T>(isa).fills_vectors(width));
    assert!(columns.next_multiple_of(width).saturating_mul(rows) <= target.len());
    let (source, target) = (*source, target.as_mut_ptr());
    // SAFETY: the target has room for whole panels, which are whole vectors wide, and each routine gets its strides.
    unsafe {
        if source.has_dense_rows() {
            with_simd!(isa, |simd| copy_rows::<T, E, _>(simd, source, target, width));
        } else if source.transposed().has_dense_rows() {
            with_simd!(isa, |simd| transpose_columns::<T, E, _>(simd, source, target, width));
        } else {
            gather::<T, E>(source, target, width, TileShape::of::<T>(isa).lanes);
        }
    }
}

/// # Safety
/// As checked in [`pack`], and the rows of `source` must be dense.
#[inline(always)]
unsafe fn copy_rows<T: Real, E: Element<T>, S: Simd>(simd: S, source: Matrix<T>, target: *mut T, width: usize) {
    let lanes = T::Vector::<S>::LANES;
    // A block's rows are too short and too far apart for the processor to see the next ones coming.
    let ahead = source.strides()[0].wrapping_mul(2 * STREAMS as isize);
    for rows in ranges(source.rows(), STREAMS) {
        for panel in ranges(source.columns(), width) {
            let (vectors, tail) = (panel.len() / lanes, panel.len() % lanes);
            for row in rows.clone() {
                // SAFETY: this reads the row's part of the panel, and writes within that row of the packed panel.
                unsafe {
                    let mut from = source.address::<E>(row, panel.start);
                    let mut to = target.add(panel.start * source.rows() + row * width);
                    for _ in 0..vectors {
                        prefetch(from.wrapping_offset(ahead));
                        E::read(simd, from).write(to);
                        // Otherwise the loop becomes a call to `memcpy`, which is slow for a line or two.
                        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
                        (from, to) = (from.add(lanes), to.add(lanes));
                    }
                    if tail > 0 {
                        E::read_partial(simd, from, tail).write(to);
                    }
                }
            }
        }
    }
}

/// # Safety
/// As checked in [`pack`], and the columns of `source` must be dense.
#[inline(always)]
unsafe fn transpose_columns<T: Real, E: Element<T>, S: Simd>(simd: S, source: Matrix<T>, target: *mut T, width: usize) {
    let lanes = T::Vector::<S>::LANES;
    let column_stride = source.strides()[1];
    for columns in ranges(source.columns(), lanes) {
        let within_panel = columns.start % width;
        for rows in ranges(source.rows(), lanes) {
            let mut square = [T::Vector::<S>::zero(simd); MAX_LANES];
            let from = source.address::<E>(rows.start, columns.start);
            // SAFETY: this reads `rows` of `columns`, and writes one vector in each of those rows of the packed panel.
            unsafe {
                let to = target.add((columns.start - within_panel) * source.rows() + rows.start * width + within_panel);
                if rows.len() == lanes && columns.len() == lanes {
                    for (column, vector) in square[..lanes].iter_mut().enumerate() {
                        *vector = E::read(simd, from.offset(column as isize * column_stride));
                        prefetch(from.wrapping_offset(((column + lanes) as isize).wrapping_mul(column_stride)));
                    }
                    Vector::transpose(&mut square);
                    for (row, vector) in square[..lanes].iter().enumerate() {
                        vector.write(to.add(row * width));
                    }
                } else {
                    transpose_edge::<T, E, S>(simd, from, column_stride, [rows.len(), columns.len()], to, width);
                }
            }
        }
    }
}

/// Its square is indexed at run time, so it is kept apart from the one that must stay in registers.
///
/// # Safety
/// `from` must have `columns` dense columns of `rows`, and `to` room for a vector in each of `rows` rows.
#[inline(always)]
unsafe fn transpose_edge<T: Real, E: Element<T>, S: Simd>(
    simd: S,
    from: *const E,
    column_stride: isize,
    [rows, columns]: [usize; 2],
    to: *mut T,
    width: usize,
) {
    let mut square = [T::Vector::<S>::zero(simd); MAX_LANES];
    for (column, vector) in square[..columns].iter_mut().enumerate() {
        // SAFETY: the caller vouches for the column.
        *vector = unsafe { E::read_partial(simd, from.offset(column as isize * column_stride), rows) };
    }
    Vector::transpose(&mut square);
    for (row, vector) in square[..rows].iter().enumerate() {
        // SAFETY: the caller vouches for the row.
        unsafe { vector.write(to.add(row * width)) };
    }
}

/// # Safety
/// As checked in [`pack`].
unsafe fn gather<T: Real, E: Element<T>>(source: Matrix<T>, target: *mut T, width: usize, lanes: usize) {
    for panel in ranges(source.columns(), width) {
        for row in 0..source.rows() {
            for column in 0..panel.len().next_multiple_of(lanes) {
                // SAFETY: only elements of the matrix are read, and the panel is a whole number of vectors wide.
                unsafe {
                    let inside = column < panel.len();
                    let value =
                        if inside { (*source.address::<E>(row, panel.start + column)).widen() } else { T::ZERO };
                    target.add(panel.start * source.rows() + row * width + column).write(value);
                }
            }
        }
    }
}
