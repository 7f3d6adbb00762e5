//! The micro-kernel: a tile of the result is summed in registers.
//!
//! Each step broadcasts one element from each of a few rows of the left matrix, which is read where it lies, against
//! one row of a panel of the right matrix. A strip of left rows stays in the first cache while the panels stream by.

use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::Range;

use super::format::Real;
use super::matrix::{Matrix, MatrixMut};
use crate::simd::{CACHE_LINE, Isa, Lanes, Simd, Single, Step, Vector, prefetch, with_token};

/// The rows of a full tile.
pub(crate) const TILE_ROWS: usize = 6;
/// The rows of a tile at the bottom edge. One with fewer would be no faster, since each sum waits on its last step.
const SHORT_ROWS: usize = 4;
/// A tile with fewer terms than this is over before a prefetch could help.
const PREFETCH_DEPTH: usize = 64;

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
    /// `columns` rounded up to whole panels. Both widths are powers of two, which spares a division.
    #[inline]
    pub fn round_to_panels(self, columns: usize) -> usize {
        columns.saturating_add(self.columns - 1) & !(self.columns - 1)
    }

    /// Whether `columns` is a whole number of vectors.
    #[inline]
    pub fn fills_vectors(self, columns: usize) -> bool {
        columns & (self.lanes - 1) == 0
    }

    #[inline]
    pub fn of<T: Real>(isa: Isa) -> Self {
        #[inline(always)]
        fn of<T: Real, S: Simd>(_: S) -> TileShape {
            TileShape { lanes: T::Vector::<S>::LANES, columns: T::Vector::<S>::LANES * tile_vectors::<S>() }
        }
        with_token!(isa, |simd| of::<T, _>(simd))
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
        let tile = TileShape::of::<T>(isa);
        assert!(tile.round_to_panels(shape[1]).saturating_mul(shape[0]) <= buffer.len());
        let (row_stride, panel_stride) = (tile.columns as isize, tile.columns * shape[0]);
        Self { isa, start: buffer.as_ptr(), shape, row_stride, panel_stride, borrow: PhantomData }
    }

    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    /// Rows that start `row_stride` apart in `buffer`, each with room up to a whole vector.
    pub fn padded(isa: Isa, buffer: &'a [T], shape: [usize; 2], row_stride: usize) -> Self {
        assert!(shape[1] <= row_stride);
        let whole = Self::in_place(isa, Matrix::new(buffer, [shape[0], row_stride], row_stride));
        Self { shape, ..whole.expect("the stride is a whole number of vectors") }
    }

    /// `matrix` where it lies, if its rows are slices of whole vectors.
    pub fn in_place(isa: Isa, matrix: Matrix<'a, T>) -> Option<Self> {
        let tile = TileShape::of::<T>(isa);
        (matrix.is_plain() && tile.fills_vectors(matrix.columns())).then(|| Self {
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
    let block = Block::new(alpha, left, right, plus, output);
    // SAFETY: the token is of the instruction set that the panels were made for.
    with_token!(right.isa, |simd| unsafe { block.multiply(Single(simd)) });
}

/// The operands of [`multiply_block`], once checked.
pub(super) struct Block<'a, T: 'static> {
    alpha: T,
    left: &'a Matrix<'a, T>,
    right: &'a Panels<'a, T>,
    /// Its factor, its first element and its row stride.
    addend: Option<(T, *const T, isize)>,
    target: *mut T,
    target_stride: isize,
    output: PhantomData<&'a mut [T]>,
}

impl<'a, T: Real> Block<'a, T> {
    #[inline(always)]
    pub fn new(
        alpha: T,
        left: &'a Matrix<T>,
        right: &'a Panels<T>,
        plus: &'a Plus<T>,
        output: &'a mut MatrixMut<T>,
    ) -> Self {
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
        Block { alpha, left, right, addend, target, target_stride, output: PhantomData }
    }

    /// # Safety
    /// `step` must be of the panels' instruction set.
    #[inline(always)]
    pub unsafe fn multiply<M: Step<T>>(&self, step: M) {
        let mut row = 0;
        while row < self.left.rows() {
            // SAFETY: the row exists.
            row += unsafe {
                match self.left.rows() - row {
                    1..=SHORT_ROWS | 7 | 8 => self.strip::<M, SHORT_ROWS>(step, row),
                    _ => self.strip::<M, TILE_ROWS>(step, row),
                }
            };
        }
    }

    /// Computes up to `ROWS` rows from `row` on, and returns `ROWS`.
    ///
    /// # Safety
    /// The first must exist, and `step` must be of the panels' instruction set.
    #[inline(always)]
    unsafe fn strip<M: Step<T>, const ROWS: usize>(&self, step: M, row: usize) -> usize {
        let vectors = self.right.shape[1].div_ceil(Lanes::<T, M>::LANES);
        let (panels, rest) = (vectors / tile_vectors::<M::Simd>(), vectors % tile_vectors::<M::Simd>());
        // SAFETY: the whole panels come first, and then the one that has `rest` vectors.
        unsafe {
            if const { tile_vectors::<M::Simd>() == 4 } {
                self.tiles::<M, ROWS, 4>(step, row, 0..panels);
                match rest {
                    3 => self.tiles::<M, ROWS, 3>(step, row, panels..panels + 1),
                    2 => self.tiles::<M, ROWS, 2>(step, row, panels..panels + 1),
                    _ => {}
                }
            } else {
                self.tiles::<M, ROWS, 2>(step, row, 0..panels);
            }
            if rest == 1 {
                self.tiles::<M, ROWS, 1>(step, row, panels..panels + 1);
            }
        }
        ROWS
    }

    /// Out of line, so that each shape of tile has all the registers to itself.
    ///
    /// # Safety
    /// `row` must exist, and each of the panels must be `VECTORS` vectors wide.
    #[inline(never)]
    unsafe fn tiles<M: Step<T>, const ROWS: usize, const VECTORS: usize>(
        &self,
        step: M,
        row: usize,
        panels: Range<usize>,
    ) {
        // A strip that hangs over the bottom edge repeats the last row, and the extra sums are dropped.
        let rows: [*const T; ROWS] = from_fn(|index| self.left.address((row + index).min(self.left.rows() - 1), 0));
        step.vectorize(
            #[inline(always)]
            move || {
                let (simd, width) = (step.simd(), Lanes::<T, M>::LANES * tile_vectors::<M::Simd>());
                for panel in panels {
                    if self.left.columns() >= PREFETCH_DEPTH {
                        self.prefetch(row..row + ROWS, panel, width);
                    }
                    // SAFETY: the rows and the panel exist.
                    unsafe { self.store(simd, self.sums::<M, ROWS, VECTORS>(step, rows, panel), row, panel * width) };
                }
            },
        );
    }

    /// Asks for the tile of the target that is about to be summed, and for one of the next strip's left rows.
    #[inline(always)]
    fn prefetch(&self, rows: Range<usize>, panel: usize, width: usize) {
        let line = CACHE_LINE / size_of::<T>();
        for row in rows.clone() {
            let start = self.target.wrapping_offset(row as isize * self.target_stride).wrapping_add(panel * width);
            for offset in 0..width.div_ceil(line) {
                prefetch(start.wrapping_add(offset * line));
            }
        }
        if panel < TILE_ROWS && self.left.has_dense_rows() {
            let start = self.left.address::<T>(rows.end + panel, 0);
            for offset in 0..self.left.columns().div_ceil(line) {
                prefetch(start.wrapping_add(offset * line));
            }
        }
    }

    /// # Safety
    /// `rows` must be rows of the left matrix, and the panel must be `VECTORS` vectors wide.
    #[inline(always)]
    unsafe fn sums<M: Step<T>, const ROWS: usize, const VECTORS: usize>(
        &self,
        step: M,
        rows: [*const T; ROWS],
        panel: usize,
    ) -> [[Lanes<T, M>; VECTORS]; ROWS] {
        let (simd, zero) = (step.simd(), Lanes::<T, M>::zero(step.simd()));
        let mut sums = [[zero; VECTORS]; ROWS];
        let (left_step, right_step) = (self.left.strides()[1], self.right.row_stride);
        let (mut along, mut right) = (0, self.right.start.wrapping_add(panel * self.right.panel_stride));
        for _ in 0..self.left.columns() {
            let mut factors = [zero; VECTORS];
            for (vector, factor) in factors.iter_mut().enumerate() {
                // SAFETY: the panel has a row for each column of the left matrix.
                *factor = unsafe { Vector::read(simd, right.add(vector * Lanes::<T, M>::LANES)) };
            }
            for index in 0..ROWS {
                // SAFETY: `along` leads to a column of the left matrix.
                let weight = Lanes::<T, M>::splat(simd, unsafe { *rows[index].offset(along) });
                for vector in 0..VECTORS {
                    sums[index][vector] = step.add_product(sums[index][vector], [weight, factors[vector]]);
                }
            }
            (along, right) = (along.wrapping_add(left_step), right.wrapping_offset(right_step));
        }
        sums
    }

    /// # Safety
    /// The result must have an element at `row` and `column`, and one in each of the tile's vectors.
    #[inline(always)]
    unsafe fn store<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        sums: [[T::Vector<S>; VECTORS]; ROWS],
        row: usize,
        column: usize,
    ) {
        let lanes = T::Vector::<S>::LANES;
        if row + ROWS > self.left.rows() || column + VECTORS * lanes > self.right.shape[1] {
            // A copy, since sums whose address is taken could not stay in registers.
            let spilled = sums;
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.store_edge(simd, spilled.as_flattened(), VECTORS, row, column) };
        }
        let (alpha, target, target_stride) = (T::Vector::<S>::splat(simd, self.alpha), self.target, self.target_stride);
        let addend = self.addend;
        for (index, sums) in sums.iter().enumerate() {
            let offset = |stride: isize| (row + index) as isize * stride + column as isize;
            for (vector, &sum) in sums.iter().enumerate() {
                let mut value = sum * alpha;
                // SAFETY: the whole tile is in the result, whose shape the addend and the target have.
                unsafe {
                    if let Some((beta, start, stride)) = addend {
                        let old = T::Vector::<S>::read(simd, start.offset(offset(stride)).add(vector * lanes));
                        value = old.mul_add(Vector::splat(simd, beta), value);
                    }
                    value.write(target.offset(offset(target_stride)).add(vector * lanes));
                }
            }
        }
    }

    /// Stores the part of a tile that is inside the result. The tile has `vectors` in each row.
    ///
    /// # Safety
    /// As for [`Block::store`].
    #[inline(never)]
    unsafe fn store_edge<S: Simd>(&self, simd: S, sums: &[T::Vector<S>], vectors: usize, row: usize, column: usize) {
        simd.vectorize(
            #[inline(always)]
            move || {
                let lanes = T::Vector::<S>::LANES;
                for (row, sums) in (row..self.left.rows()).zip(sums.chunks(vectors)) {
                    for (vector, &sum) in sums.iter().enumerate() {
                        let column = column + vector * lanes;
                        let offset = |stride: isize| row as isize * stride + column as isize;
                        let count = lanes.min(self.right.shape[1] - column);
                        let mut value = sum * Vector::splat(simd, self.alpha);
                        // SAFETY: those `count` elements are in the result, whose shape the addend and the target have.
                        unsafe {
                            if let Some((beta, start, stride)) = self.addend {
                                let old = std::slice::from_raw_parts(start.offset(offset(stride)), count);
                                value =
                                    T::Vector::<S>::load_partial(simd, old).mul_add(Vector::splat(simd, beta), value);
                            }
                            let target = self.target.offset(offset(self.target_stride));
                            value.store_partial(std::slice::from_raw_parts_mut(target, count));
                        }
                    }
                }
            },
        );
    }
}
