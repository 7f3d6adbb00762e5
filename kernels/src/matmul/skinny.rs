//! Products with few rows on the left. They are bound by memory, so the right matrix is read once, where it lies, in
//! several streams at a time.

use super::format::{Element, Real};
use super::matrix::{Matrix, ranges};
use crate::simd::{Isa, Simd, Vector, with_simd};

/// Rows of the right matrix that [`combine_rows`] reads side by side.
const STREAMS: usize = 8;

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
            2 | 4 => with_simd!(isa, |simd| dot_tiles::<T, E, _, 2, 4>(simd, left, right, sums)),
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
    let whole = depth - depth % lanes;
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
                if whole < depth {
                    for (factor, row) in factors.iter_mut().zip(rows) {
                        *factor = Vector::load_partial(simd, std::slice::from_raw_parts(row.add(whole), depth - whole));
                    }
                    for (totals, column) in tile.iter_mut().zip(columns) {
                        accumulate(totals, factors, E::read_partial(simd, column.add(whole), depth - whole));
                    }
                }
            }
            let finished = tile;
            for (index, totals) in finished.iter().enumerate() {
                let column = first_column + index * spacing;
                if column < width {
                    for (row, total) in row_range.clone().zip(totals) {
                        sums[row * width + column] += total.reduce_sum();
                    }
                }
            }
        }
    }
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
    // The streams are far apart, so that each runs on from one row into the next.
    let spacing = right.rows() / STREAMS;
    // SAFETY: the shapes and strides have just been checked, and each row of `right` is taken once.
    with_simd!(isa, |simd| unsafe {
        for first in 0..spacing {
            add_scaled_rows::<T, E, _, STREAMS>(simd, left, right, first, spacing, sums);
        }
        for row in spacing * STREAMS..right.rows() {
            add_scaled_rows::<T, E, _, 1>(simd, left, right, row, 0, sums);
        }
    });
}

/// Adds the share of `COUNT` rows of `right`, which start at `first` and are `spacing` apart.
///
/// # Safety
/// As checked in [`combine_rows`], and those rows must exist.
#[inline(always)]
unsafe fn add_scaled_rows<T: Real, E: Element<T>, S: Simd, const COUNT: usize>(
    simd: S,
    left: Matrix<T>,
    right: Matrix<T>,
    first: usize,
    spacing: usize,
    sums: &mut [T],
) {
    let (lanes, width) = (T::Vector::<S>::LANES, right.columns());
    let whole = width - width % lanes;
    for left_row in 0..left.rows() {
        let mut terms = [(T::Vector::<S>::zero(simd), std::ptr::null::<E>()); COUNT];
        let sums = &mut sums[left_row * width..][..width];
        // SAFETY: each row is `width` dense elements, as is `sums`, and has a weight in the left matrix.
        unsafe {
            for (index, term) in terms.iter_mut().enumerate() {
                let row = first + index * spacing;
                *term = (Vector::splat(simd, *left.address::<T>(left_row, row)), right.address(row, 0));
            }
            for (step, sums) in sums.chunks_exact_mut(lanes).enumerate() {
                let mut total = T::Vector::<S>::zero(simd);
                for (weight, row) in terms {
                    total = weight.mul_add(E::read(simd, row.add(step * lanes)), total);
                }
                (total + Vector::load(simd, sums)).store(sums);
            }
            if whole < width {
                let mut total = T::Vector::<S>::zero(simd);
                for (weight, row) in terms {
                    total = weight.mul_add(E::read_partial(simd, row.add(whole), width - whole), total);
                }
                for (sum, lane) in sums[whole..].iter_mut().zip(total.to_array()) {
                    *sum += lane;
                }
            }
        }
    }
}

/// The dot product of two slices of one length.
#[inline(always)]
pub(crate) fn dot<T: Real, S: Simd>(simd: S, left: &[T], right: &[T]) -> T {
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
