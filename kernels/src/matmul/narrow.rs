//! Products of a few rows with a tall and narrow matrix, such as one head's keys or values.
//!
//! The tall matrix is read where it lies, once for several rows. Meanwhile as many bytes of the next one are asked for,
//! so that the memory stays busy while the arithmetic runs.

use super::format::{Element, Real};
use super::matrix::{Matrix, MatrixMut, ranges};
use super::tile::TileShape;
use crate::simd::{CACHE_LINE, Isa, MAX_LANES, Simd, Vector, prefetch, with_simd};

/// Rows of the tall matrix that stay in the first cache while each group of their columns is summed.
const MIXED_AT_ONCE: usize = 32;

/// `rows`, rounded up to what these products take.
pub(crate) fn whole_tiles(rows: usize) -> usize {
    if rows == 1 { 1 } else { rows.next_multiple_of(3).min(rows.next_multiple_of(4)) }
}

/// Where the matrix that will be read next starts. Any address will do, since it is only prefetched.
#[derive(Clone, Copy)]
pub(crate) struct Ahead(*const u8);

impl Ahead {
    /// Asks for `bytes`, and moves on by `step`.
    #[inline(always)]
    fn fetch(&mut self, bytes: usize, step: usize) {
        for line in 0..bytes.div_ceil(CACHE_LINE) {
            prefetch(self.0.wrapping_add(line * CACHE_LINE));
        }
        self.0 = self.0.wrapping_add(step);
    }
}

pub(super) type NarrowKernel<T> = unsafe fn(Isa, &Matrix<T>, &Matrix<T>, &mut MatrixMut<T>, Ahead);

impl<T: Real> Matrix<'_, T> {
    /// Whether each row is a slice of whole vectors, as the tall matrix's must be.
    pub fn has_rows_of_vectors(&self, isa: Isa) -> bool {
        self.has_dense_rows() && TileShape::of::<T>(isa).fills_vectors(self.columns())
    }

    /// This as the matrix that is read next, if it has no gaps.
    pub fn ahead(&self) -> Option<Ahead> {
        let start = self.address_of_bytes(self.format().size);
        (self.strides() == [self.columns() as isize, 1]).then_some(Ahead(start))
    }

    /// Writes `self · tallᵀ`, whose rows are rounded up to [`MAX_LANES`] with any values.
    pub fn dot_with_rows(&self, isa: Isa, tall: &Matrix<T>, output: &mut MatrixMut<T>, ahead: Option<Ahead>) {
        assert!(self.columns() == tall.columns());
        assert!(output.shape() == [self.rows(), tall.rows().next_multiple_of(MAX_LANES)]);
        let ahead = self.check_narrow(isa, tall, ahead);
        // SAFETY: the shapes and strides have been checked, and it is the tall matrix's own format.
        unsafe { (tall.format().dot_with_rows)(isa, self, tall, output, ahead) }
    }

    /// Adds `self · tall` to `output`.
    pub fn mix_rows(&self, isa: Isa, tall: &Matrix<T>, output: &mut MatrixMut<T>, ahead: Option<Ahead>) {
        assert!(self.columns() == tall.rows() && output.shape() == [self.rows(), tall.columns()]);
        let ahead = self.check_narrow(isa, tall, ahead);
        // SAFETY: as above.
        unsafe { (tall.format().mix_rows)(isa, self, tall, output, ahead) }
    }

    fn check_narrow(&self, isa: Isa, tall: &Matrix<T>, ahead: Option<Ahead>) -> Ahead {
        assert!(self.is_plain() && self.rows() > 0 && whole_tiles(self.rows()) == self.rows());
        assert!(tall.has_rows_of_vectors(isa) && !tall.shape().contains(&0));
        ahead.unwrap_or(Ahead(tall.address_of_bytes(tall.format().size)))
    }
}

/// Defines a [`NarrowKernel`] that runs `$tiles` with the tile that suits the rows.
macro_rules! narrow_kernel {
    ($name:ident, $tiles:ident) => {
        /// # Safety
        /// The operands must be as the method of the same name checks, and `tall` must be stored as `E`.
        pub(super) unsafe fn $name<T: Real, E: Element<T>>(
            isa: Isa,
            left: &Matrix<T>,
            tall: &Matrix<T>,
            output: &mut MatrixMut<T>,
            ahead: Ahead,
        ) {
            let (left, tall) = (*left, *tall);
            // SAFETY: the caller's promise is passed on, and the tile's rows divide the left matrix's.
            unsafe {
                match left.rows() {
                    1 => with_simd!(isa, |simd| $tiles::<T, E, _, 1, 4>(simd, left, tall, output, ahead)),
                    rows if rows.is_multiple_of(3) => {
                        with_simd!(isa, |simd| $tiles::<T, E, _, 3, 2>(simd, left, tall, output, ahead))
                    }
                    _ => with_simd!(isa, |simd| $tiles::<T, E, _, 4, 2>(simd, left, tall, output, ahead)),
                }
            }
        }
    };
}
narrow_kernel!(dot_with_rows, dot_tiles);
narrow_kernel!(mix_rows, mix_tiles);

/// Each tile has `ROWS` left rows and `TALL` tall ones. The lanes of a vector's worth of dots are summed together.
///
/// # Safety
/// As for [`dot_with_rows`], and `ROWS` must divide the left rows.
#[inline(always)]
unsafe fn dot_tiles<T: Real, E: Element<T>, S: Simd, const ROWS: usize, const TALL: usize>(
    simd: S,
    left: Matrix<T>,
    tall: Matrix<T>,
    output: &mut MatrixMut<T>,
    mut ahead: Ahead,
) {
    let (lanes, zero) = (T::Vector::<S>::LANES, T::Vector::<S>::zero(simd));
    let (bytes, passes, last) = (TALL * lanes * size_of::<E>(), left.rows() / ROWS, tall.rows() - 1);
    let (step, vectors) = (bytes.div_ceil(passes), tall.columns() / lanes);
    let mut dots = [[zero; MAX_LANES]; ROWS];
    for first_tall in (0..tall.rows()).step_by(lanes) {
        for first_row in (0..left.rows()).step_by(ROWS) {
            let mut rows = [std::ptr::null::<T>(); ROWS];
            for (index, row) in rows.iter_mut().enumerate() {
                *row = left.address(first_row + index, 0);
            }
            for lane in (0..lanes).step_by(TALL) {
                // A tile that hangs over the end repeats the last row.
                let mut others = [std::ptr::null::<E>(); TALL];
                for (index, other) in others.iter_mut().enumerate() {
                    *other = tall.address(first_tall.wrapping_add(lane + index).min(last), 0);
                }
                let (mut tile, mut factors) = ([[zero; ROWS]; TALL], [zero; ROWS]);
                for vector in 0..vectors {
                    ahead.fetch(bytes, step);
                    // SAFETY: each of these rows is `vectors` whole vectors.
                    unsafe {
                        for (factor, row) in factors.iter_mut().zip(rows) {
                            *factor = Vector::read(simd, row.add(vector.wrapping_mul(lanes)));
                        }
                        for (sums, other) in tile.iter_mut().zip(others) {
                            let values = E::read(simd, other.add(vector.wrapping_mul(lanes)));
                            for (sum, factor) in sums.iter_mut().zip(factors) {
                                *sum = factor.mul_add(values, *sum);
                            }
                        }
                    }
                }
                for (index, sums) in tile.into_iter().enumerate() {
                    for (dots, sum) in dots.iter_mut().zip(sums) {
                        dots[lane + index] = sum;
                    }
                }
            }
            for (index, dots) in dots.iter().enumerate() {
                Vector::sum_each(dots).store(&mut output.row(first_row + index)[first_tall..]);
            }
        }
    }
}

/// Each tile has `ROWS` rows of the output, and `VECTORS` vectors of each.
///
/// # Safety
/// As for [`mix_rows`], and `ROWS` must divide the left rows.
#[inline(always)]
unsafe fn mix_tiles<T: Real, E: Element<T>, S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    left: Matrix<T>,
    tall: Matrix<T>,
    output: &mut MatrixMut<T>,
    mut ahead: Ahead,
) {
    let (lanes, zero) = (T::Vector::<S>::LANES, T::Vector::<S>::zero(simd));
    let (bytes, passes) = (VECTORS * lanes * size_of::<E>(), left.rows() / ROWS);
    let (step, width, stride) = (bytes.div_ceil(passes), tall.columns(), tall.strides()[0]);
    for block in ranges(tall.rows(), MIXED_AT_ONCE) {
        for first_row in (0..left.rows()).step_by(ROWS) {
            let mut rows = [std::ptr::null::<T>(); ROWS];
            for (index, row) in rows.iter_mut().enumerate() {
                *row = left.address(first_row + index, 0);
            }
            for first_column in (0..width).step_by(VECTORS * lanes) {
                // A tile that hangs over the edge repeats the last vector, and stores the same sums twice.
                let (mut columns, mut tile) = ([0; VECTORS], [[zero; ROWS]; VECTORS]);
                for (vector, (column, sums)) in columns.iter_mut().zip(&mut tile).enumerate() {
                    *column = (first_column + vector * lanes).min(width - lanes);
                    for (index, sum) in sums.iter_mut().enumerate() {
                        *sum = Vector::load(simd, &output.row(first_row + index)[*column..]);
                    }
                }
                let (mut source, mut weights) = (tall.address::<E>(block.start, 0), [zero; ROWS]);
                for position in block.clone() {
                    ahead.fetch(bytes, step);
                    // SAFETY: each left row has a weight for this tall row, which has a vector at each of the columns.
                    unsafe {
                        for (weight, row) in weights.iter_mut().zip(rows) {
                            *weight = Vector::splat(simd, row.add(position).read());
                        }
                        for (sums, column) in tile.iter_mut().zip(columns) {
                            let values = E::read(simd, source.add(column));
                            for (sum, weight) in sums.iter_mut().zip(weights) {
                                *sum = weight.mul_add(values, *sum);
                            }
                        }
                    }
                    source = source.wrapping_offset(stride);
                }
                for (column, sums) in columns.into_iter().zip(tile) {
                    for (index, sum) in sums.into_iter().enumerate() {
                        sum.store(&mut output.row(first_row + index)[column..]);
                    }
                }
            }
        }
    }
}
