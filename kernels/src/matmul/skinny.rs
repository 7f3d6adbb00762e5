//! Products with few rows on the left. They are bound by memory, so the right matrix is read once, where it lies, in
//! several streams at a time.

use std::ops::Range;

use super::format::{Element, Real};
use super::matrix::{Matrix, ranges};
use crate::simd::{Isa, Simd, Vector, with_simd};

/// Rows of the right matrix that [`combine_rows`] reads side by side. They often fall in one set of the first cache,
/// which must hold the sums too.
const STREAMS: usize = 6;

fn assert_shapes<T: Real>(left: &Matrix<T>, right: &Matrix<T>, sums: &[T]) {
    assert!(left.is_plain() && left.columns() == right.rows());
    assert!(left.rows().checked_mul(right.columns()) == Some(sums.len()));
}

/// Adds `left · right` to the row-major `sums`, where the columns of `right` are dense.
///
/// # Safety
/// `right` must be stored as `E`.
pub(super) unsafe fn dot_columns<T: Real, E: Element<T>>(
    isa: Isa,
    left: &Matrix<T>,
    right: &Matrix<T>,
    sums: &mut [T],
) {
    assert_shapes(left, right, sums);
    assert!(right.transposed().has_dense_rows());
    let (left, right) = (*left, *right);
    // SAFETY: the shapes and strides have just been checked.
    unsafe {
        match left.rows() {
            1 => with_simd!(isa, |simd| dot_tiles::<T, E, _, 1, 8>(simd, left, right, sums)),
            _ => with_simd!(isa, |simd| dot_tiles::<T, E, _, 3, 4>(simd, left, right, sums)),
        }
    }
}

/// # Safety
/// As checked in [`dot_columns`].
#[inline(always)]
unsafe fn dot_tiles<T: Real, E: Element<T>, S: Simd, const ROWS: usize, const COLUMNS: usize>(
    simd: S,
    left: Matrix<T>,
    right: Matrix<T>,
    sums: &mut [T],
) {
    let lanes = T::Vector::<S>::LANES;
    let [depth, width] = right.shape();
    // A tile's columns are far apart, so that each stream runs on from one column into the next.
    let spacing = width.div_ceil(COLUMNS);
    for first_column in 0..spacing {
        // A tile that hangs over an edge repeats the last column or row, and the extra sums are dropped.
        let mut columns = [std::ptr::null::<E>(); COLUMNS];
        for (index, column) in columns.iter_mut().enumerate() {
            *column = right.address(0, (first_column + index * spacing).min(width - 1));
        }
        for row_range in ranges(left.rows(), ROWS) {
            let mut rows = [std::ptr::null::<T>(); ROWS];
            for (index, row) in rows.iter_mut().enumerate() {
                *row = left.address((row_range.start + index).min(row_range.end - 1), 0);
            }
            let mut tile = [[T::Vector::<S>::zero(simd); ROWS]; COLUMNS];
            let mut factors = [T::Vector::<S>::zero(simd); ROWS];
            // SAFETY: each row and each column is `depth` dense elements.
            unsafe {
                for step in 0..depth / lanes {
                    for (factor, row) in factors.iter_mut().zip(rows) {
                        *factor = Vector::read(simd, row.add(step * lanes));
                    }
                    for (totals, column) in tile.iter_mut().zip(columns) {
                        accumulate(totals, factors, E::read(simd, column.add(step * lanes)));
                    }
                }
            }
            // A copy, since sums whose address is taken could not stay in registers.
            let spilled = tile;
            let place = Place { rows: row_range, first_column, spacing };
            // SAFETY: the caller's promise is passed on.
            unsafe { finish_dots::<T, E, S>(simd, spilled.as_flattened(), ROWS, place, &left, &right, sums) };
        }
    }
}

/// Where a tile of dot products lies in the result.
struct Place {
    rows: Range<usize>,
    first_column: usize,
    spacing: usize,
}

/// Adds a tile's dot products to `sums`, given the `totals` of their whole vectors, `height` to a column.
///
/// # Safety
/// As checked in [`dot_columns`].
#[inline(never)]
unsafe fn finish_dots<T: Real, E: Element<T>, S: Simd>(
    simd: S,
    totals: &[T::Vector<S>],
    height: usize,
    place: Place,
    left: &Matrix<T>,
    right: &Matrix<T>,
    sums: &mut [T],
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let [depth, width] = right.shape();
            let tail = depth % T::Vector::<S>::LANES;
            let (mut totals, mut column) = (totals, place.first_column);
            while column < width && !totals.is_empty() {
                for (row, mut total) in place.rows.clone().zip(totals.iter().copied()) {
                    if tail > 0 {
                        // SAFETY: the column exists and is dense, and these are its last elements.
                        let values = unsafe { E::read_partial(simd, right.address(depth - tail, column), tail) };
                        total = values.mul_add(Vector::load_partial(simd, &left.row(row)[depth - tail..]), total);
                    }
                    sums[row * width + column] += total.reduce_sum();
                }
                (totals, column) = (&totals[height..], column + place.spacing);
            }
        },
    );
}

#[inline(always)]
fn accumulate<V: Vector, const COUNT: usize>(totals: &mut [V; COUNT], factors: [V; COUNT], values: V) {
    for (total, factor) in totals.iter_mut().zip(factors) {
        *total = factor.mul_add(values, *total);
    }
}

/// Adds `left · right` to the row-major `sums`, where the rows of `right` are dense.
///
/// # Safety
/// `right` must be stored as `E`.
pub(super) unsafe fn combine_rows<T: Real, E: Element<T>>(
    isa: Isa,
    left: &Matrix<T>,
    right: &Matrix<T>,
    sums: &mut [T],
) {
    assert_shapes(left, right, sums);
    assert!(right.has_dense_rows());
    let (left, right) = (*left, *right);
    // SAFETY: the shapes and strides have just been checked.
    let done = with_simd!(isa, |simd| unsafe { combine_vectors::<T, E, _>(simd, left, right, sums) });
    for left_row in (0..left.rows()).filter(|_| done < right.columns()) {
        for (row, &weight) in left.row(left_row).iter().enumerate() {
            for column in done..right.columns() {
                // SAFETY: the element is in the matrix.
                let value = unsafe { *right.address::<E>(row, column) };
                sums[left_row * right.columns() + column] += weight * value.widen();
            }
        }
    }
}

/// Adds the share of as many columns of `right` as fill whole vectors, and gives that count.
///
/// # Safety
/// As checked in [`combine_rows`].
#[inline(always)]
unsafe fn combine_vectors<T: Real, E: Element<T>, S: Simd>(
    simd: S,
    left: Matrix<T>,
    right: Matrix<T>,
    sums: &mut [T],
) -> usize {
    // The streams are far apart, so that each runs on from one row into the next.
    let spacing = right.rows() / STREAMS;
    // SAFETY: all these rows exist.
    unsafe {
        for first in 0..spacing {
            combine_streams::<T, E, S, STREAMS>(simd, left, right, (first, spacing), sums);
        }
        for row in spacing * STREAMS..right.rows() {
            combine_streams::<T, E, S, 1>(simd, left, right, (row, 0), sums);
        }
    }
    right.columns() - right.columns() % T::Vector::<S>::LANES
}

/// Adds the share of `COUNT` rows of `right`, which are `spacing` apart.
///
/// # Safety
/// As checked in [`combine_rows`], and those rows must exist.
#[inline(always)]
unsafe fn combine_streams<T: Real, E: Element<T>, S: Simd, const COUNT: usize>(
    simd: S,
    left: Matrix<T>,
    right: Matrix<T>,
    (first, spacing): (usize, usize),
    sums: &mut [T],
) {
    let width = right.columns();
    for left_row in 0..left.rows() {
        let mut terms = [(T::Vector::<S>::zero(simd), std::ptr::null::<E>()); COUNT];
        // SAFETY: each row is `width` dense elements, and has a weight in the left matrix.
        unsafe {
            for (index, term) in terms.iter_mut().enumerate() {
                let row = first + index * spacing;
                *term = (Vector::splat(simd, *left.address::<T>(left_row, row)), right.address(row, 0));
            }
            let sums = &mut sums[left_row * width..][..width];
            // Taking whole cache lines of one stream at a time keeps more of the memory busy.
            let done = combine_runs::<T, E, S, 4>(simd, &terms, sums, 0);
            combine_runs::<T, E, S, 1>(simd, &terms, sums, done);
        }
    }
}

/// Adds the weighted rows to `sums` from `start` on, while `VECTORS` whole vectors are left, and gives where it ended.
///
/// # Safety
/// Each row must be as long as `sums`.
#[inline(always)]
unsafe fn combine_runs<T: Real, E: Element<T>, S: Simd, const VECTORS: usize>(
    simd: S,
    terms: &[(T::Vector<S>, *const E)],
    sums: &mut [T],
    mut start: usize,
) -> usize {
    let lanes = T::Vector::<S>::LANES;
    for sums in sums[start..].chunks_exact_mut(VECTORS * lanes) {
        let mut totals = [T::Vector::<S>::zero(simd); VECTORS];
        for &(weight, row) in terms {
            for (vector, total) in totals.iter_mut().enumerate() {
                // SAFETY: the vector lies within the length of `sums`.
                *total = weight.mul_add(unsafe { E::read(simd, row.add(start + vector * lanes)) }, *total);
            }
        }
        for (total, sums) in totals.into_iter().zip(sums.chunks_exact_mut(lanes)) {
            (total + Vector::load(simd, sums)).store(sums);
        }
        start += VECTORS * lanes;
    }
    start
}

/// The dot product of two slices of one length.
#[inline(never)]
pub(crate) fn dot<T: Real>(isa: Isa, left: &[T], right: &[T]) -> T {
    with_simd!(isa, |simd| dot_vectors(simd, left, right))
}

#[inline(always)]
fn dot_vectors<T: Real, S: Simd>(simd: S, left: &[T], right: &[T]) -> T {
    let lanes = T::Vector::<S>::LANES;
    let mut sums = [T::Vector::<S>::zero(simd); 4];
    let (left, right) = (left.chunks_exact(4 * lanes), right.chunks_exact(4 * lanes));
    for (left, right) in left.remainder().chunks(lanes).zip(right.remainder().chunks(lanes)) {
        sums[0] = T::Vector::<S>::load_partial(simd, left).mul_add(Vector::load_partial(simd, right), sums[0]);
    }
    for (left, right) in left.zip(right) {
        for (vector, sum) in sums.iter_mut().enumerate() {
            let start = vector * lanes;
            *sum = T::Vector::<S>::load(simd, &left[start..]).mul_add(Vector::load(simd, &right[start..]), *sum);
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}
