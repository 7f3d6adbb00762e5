//! The micro-kernel: a tile of the result is summed in registers.
//!
//! Each step broadcasts one element from each of a few rows of the left matrix, which is read where it lies, against
//! one row of a panel of the right matrix. A strip of left rows stays in the first cache while the panels stream by.

use std::marker::PhantomData;

use super::format::Real;
use super::matrix::{Matrix, MatrixMut};
use crate::simd::{Isa, Simd, Vector, with_simd};

/// The rows of a full tile.
pub(crate) const TILE_ROWS: usize = 6;

/// The vectors in a row of a full tile. Its sums fill three quarters of the registers.
const fn tile_vectors<S: Simd>() -> usize {
    if S::REGISTERS >= 32 { 4 } else { 2 }
}

/// The width of a tile on some instruction set.
#[derive(Clone, Copy)]
pub(crate) struct TileShape {
    pub lanes: usize,
    pub columns: usize,
}

impl TileShape {
    #[inline]
    pub fn of<T: Real>(isa: Isa) -> Self {
        #[inline(always)]
        fn of<T: Real, S: Simd>(_: S) -> TileShape {
            TileShape { lanes: T::Vector::<S>::LANES, columns: T::Vector::<S>::LANES * tile_vectors::<S>() }
        }
        with_simd!(isa, |simd| of::<T, _>(simd))
    }
}

/// A right matrix as the micro-kernel reads it: in panels as wide as a tile, whose rows end on a whole vector.
#[derive(Clone, Copy)]
pub(crate) struct Panels<'a, T> {
    isa: Isa,
    start: *const T,
    shape: [usize; 2],
    row_stride: isize,
    panel_stride: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T: Real> Panels<'a, T> {
    /// Row-major panels that follow one another in `buffer`.
    pub(super) fn packed(isa: Isa, buffer: &'a [T], shape: [usize; 2]) -> Self {
        let width = TileShape::of::<T>(isa).columns;
        assert!(shape[1].next_multiple_of(width).saturating_mul(shape[0]) <= buffer.len());
        let (row_stride, panel_stride) = (width as isize, width * shape[0]);
        Self { isa, start: buffer.as_ptr(), shape, row_stride, panel_stride, borrow: PhantomData }
    }

    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    /// `matrix` where it lies, if its rows are slices of whole vectors.
    pub fn in_place(isa: Isa, matrix: Matrix<'a, T>) -> Option<Self> {
        let tile = TileShape::of::<T>(isa);
        (matrix.is_plain() && matrix.columns().is_multiple_of(tile.lanes)).then(|| Self {
            isa,
            start: matrix.address(0, 0),
            shape: matrix.shape(),
            row_stride: matrix.strides()[0],
            panel_stride: tile.columns,
            borrow: PhantomData,
        })
    }
}

/// What is added to a product, with its factor.
#[derive(Clone, Copy)]
pub(crate) enum Plus<'a, T: 'static> {
    Nothing,
    /// What the output held before.
    Output(T),
    Matrix(T, Matrix<'a, T>),
}

/// Writes `alpha * left · right + plus` on this thread, with no regard for the caches.
///
/// `left` must be native, and an added matrix plain.
pub(crate) fn multiply_block<T: Real>(
    alpha: T,
    left: &Matrix<T>,
    right: &Panels<T>,
    plus: &Plus<T>,
    output: &mut MatrixMut<T>,
) {
    let [rows, columns] = output.shape();
    assert!(left.is_native() && left.rows() == rows && right.shape == [left.columns(), columns]);
    let (target, target_stride) = (output.as_mut_ptr(), output.row_stride() as isize);
    let addend = match *plus {
        Plus::Nothing => None,
        Plus::Output(beta) => Some((beta, target.cast_const(), target_stride)),
        Plus::Matrix(beta, matrix) => {
            assert!(matrix.is_plain() && matrix.shape() == output.shape());
            Some((beta, matrix.address(0, 0), matrix.strides()[0]))
        }
    };
    let block = Block { alpha, left, right, addend, target, target_stride };
    // SAFETY: the shapes agree, and the token is of the instruction set that the panels were made for.
    with_simd!(right.isa, |simd| unsafe { block.multiply(simd) });
}

/// The operands of [`multiply_block`], once checked.
struct Block<'a, T: 'static> {
    alpha: T,
    left: &'a Matrix<'a, T>,
    right: &'a Panels<'a, T>,
    /// Its factor, its first element and its row stride.
    addend: Option<(T, *const T, isize)>,
    target: *mut T,
    target_stride: isize,
}

impl<T: Real> Block<'_, T> {
    /// # Safety
    /// `simd` must be the panels' instruction set.
    #[inline(always)]
    unsafe fn multiply<S: Simd>(&self, simd: S) {
        let mut row = 0;
        while row < self.left.rows() {
            // SAFETY: each strip is no taller than the rows that are left.
            row += unsafe {
                match self.left.rows() - row {
                    1 => self.strip::<S, 1>(simd, row),
                    2 | 3 => self.strip::<S, 2>(simd, row),
                    // Two strips of four keep the multipliers busier than one of six and one of two.
                    4 | 5 | 8 => self.strip::<S, 4>(simd, row),
                    _ => self.strip::<S, TILE_ROWS>(simd, row),
                }
            };
        }
    }

    /// Computes `ROWS` rows from `row` on, and returns that count.
    ///
    /// # Safety
    /// They must exist, and `simd` must be the panels' instruction set.
    #[inline(always)]
    unsafe fn strip<S: Simd, const ROWS: usize>(&self, simd: S, row: usize) -> usize {
        let vectors = self.right.shape[1].div_ceil(T::Vector::<S>::LANES);
        let (panels, rest) = (vectors / tile_vectors::<S>(), vectors % tile_vectors::<S>());
        // SAFETY: the whole panels come first, and then the one that has `rest` vectors.
        unsafe {
            if const { tile_vectors::<S>() == 4 } {
                self.tiles::<S, ROWS, 4>(simd, row, 0, panels);
                match rest {
                    3 => self.tiles::<S, ROWS, 3>(simd, row, panels, panels + 1),
                    2 => self.tiles::<S, ROWS, 2>(simd, row, panels, panels + 1),
                    _ => {}
                }
            } else {
                self.tiles::<S, ROWS, 2>(simd, row, 0, panels);
            }
            if rest == 1 {
                self.tiles::<S, ROWS, 1>(simd, row, panels, panels + 1);
            }
        }
        ROWS
    }

    /// Out of line, so that each shape of tile has all the registers to itself.
    ///
    /// # Safety
    /// As for [`Block::tile`], for each panel in `first..end`.
    #[inline(never)]
    unsafe fn tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        row: usize,
        first: usize,
        end: usize,
    ) {
        simd.vectorize(
            #[inline(always)]
            move || {
                for panel in first..end {
                    // SAFETY: the caller's promise is passed on.
                    unsafe { self.tile::<S, ROWS, VECTORS>(simd, row, panel) };
                }
            },
        );
    }

    /// # Safety
    /// `ROWS` rows from `row` on must exist, and the panel must be `VECTORS` vectors wide.
    #[inline(always)]
    unsafe fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(&self, simd: S, row: usize, panel: usize) {
        let lanes = T::Vector::<S>::LANES;
        let mut sums = [[T::Vector::<S>::zero(simd); VECTORS]; ROWS];
        let [left_row_stride, left_step] = self.left.strides();
        let mut left = self.left.address::<T>(row, 0);
        let mut right = self.right.start.wrapping_add(panel * self.right.panel_stride);
        let right_step = self.right.row_stride;
        for _ in 0..self.left.columns() {
            let mut factors = [T::Vector::<S>::zero(simd); VECTORS];
            for (vector, factor) in factors.iter_mut().enumerate() {
                // SAFETY: the panel has a row for each column of the left matrix.
                *factor = unsafe { Vector::read(simd, right.add(vector * lanes)) };
            }
            for (index, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the row and the column are in the left matrix.
                let weight = T::Vector::<S>::splat(simd, unsafe { *left.offset(index as isize * left_row_stride) });
                for (sum, factor) in sums.iter_mut().zip(factors) {
                    *sum = weight.mul_add(factor, *sum);
                }
            }
            (left, right) = (left.wrapping_offset(left_step), right.wrapping_offset(right_step));
        }

        let column = panel * tile_vectors::<S>() * lanes;
        let last_count = self.right.shape[1] - column - (VECTORS - 1) * lanes;
        let (alpha, addend, target, target_stride) = (self.alpha, self.addend, self.target, self.target_stride);
        for (index, sums) in sums.into_iter().enumerate() {
            for (vector, sum) in sums.into_iter().enumerate() {
                let offset = |stride: isize| (row + index) as isize * stride + (column + vector * lanes) as isize;
                let whole = vector + 1 < VECTORS || last_count >= lanes;
                let mut value = sum * Vector::splat(simd, alpha);
                // SAFETY: the addend and the target have the result's shape, and only `last_count` lanes of a vector
                // that passes its last column are touched.
                unsafe {
                    if let Some((beta, start, stride)) = addend {
                        let from = start.offset(offset(stride));
                        let old: T::Vector<S> = if whole {
                            Vector::read(simd, from)
                        } else {
                            Vector::load_partial(simd, std::slice::from_raw_parts(from, last_count))
                        };
                        value = old.mul_add(Vector::splat(simd, beta), value);
                    }
                    let to = target.offset(offset(target_stride));
                    if whole {
                        value.write(to);
                    } else {
                        value.store_partial(std::slice::from_raw_parts_mut(to, last_count));
                    }
                }
            }
        }
    }
}
