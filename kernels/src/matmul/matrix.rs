//! Views of one matrix, whose every element is known to lie in borrowed memory.
//!
//! Making a view or a part of one checks its bounds, so the loops over its elements need not.

use std::marker::PhantomData;
use std::ops::Range;

use super::format::{Format, Real};

/// A matrix in any format, with any strides.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T: 'static> {
    base: *const (),
    format: &'static Format<T>,
    start: isize,
    shape: [usize; 2],
    strides: [isize; 2],
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it is a shared borrow of plain numbers.
unsafe impl<T> Sync for Matrix<'_, T> {}

impl<'a, T: Real> Matrix<'a, T> {
    /// # Safety
    /// `base` must point to data in `format` that holds every element, and that nothing writes during `'a`.
    #[inline]
    pub(super) unsafe fn from_raw(
        base: *const (),
        format: &'static Format<T>,
        start: isize,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Self {
        Self { base, format, start, shape, strides, borrow: PhantomData }
    }

    /// Rows that start `row_stride` apart in `data`.
    #[inline]
    pub fn new(data: &'a [T], shape: [usize; 2], row_stride: usize) -> Self {
        assert_rows_fit(data.len(), shape, row_stride);
        // SAFETY: just checked.
        unsafe { Self::from_raw(data.as_ptr().cast(), T::format(), 0, shape, [row_stride as isize, 1]) }
    }

    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    pub(super) fn strides(&self) -> [isize; 2] {
        self.strides
    }

    pub(super) fn format(&self) -> &'static Format<T> {
        self.format
    }

    /// Whether the elements are `T` itself, and not narrower.
    pub fn is_native(&self) -> bool {
        self.format.native
    }

    /// Whether each row's elements are next to one another.
    pub fn has_dense_rows(&self) -> bool {
        self.strides[1] == 1 || self.shape[1] == 1
    }

    /// Whether each row is a slice of `T`.
    pub fn is_plain(&self) -> bool {
        self.is_native() && self.has_dense_rows()
    }

    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], strides: [self.strides[1], self.strides[0]], ..self }
    }

    #[inline]
    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert_block_fits(self.shape, &rows, &columns);
        Self { start: self.position(rows.start, columns.start), shape: [rows.len(), columns.len()], ..*self }
    }

    #[inline]
    pub fn row_block(&self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.columns())
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> T {
        assert!(row < self.rows() && column < self.columns());
        // SAFETY: the element is in the matrix, so in its data, which has this format.
        unsafe {
            if self.is_native() {
                self.address::<T>(row, column).read()
            } else {
                (self.format.get)(self.base, self.position(row, column))
            }
        }
    }

    /// One row of a matrix that [is plain](Self::is_plain) and not empty.
    #[inline]
    pub fn row(&self, row: usize) -> &'a [T] {
        assert!(self.is_plain() && row < self.rows() && self.columns() > 0);
        // SAFETY: the row is in the matrix, and its elements are consecutive values of `T`.
        unsafe { std::slice::from_raw_parts(self.address(row, 0), self.columns()) }
    }

    /// Where an element is, supposing that they are stored as `E`.
    #[inline(always)]
    pub(super) fn address<E>(&self, row: usize, column: usize) -> *const E {
        self.base.cast::<E>().wrapping_offset(self.position(row, column))
    }

    /// Where the first element is, supposing that each has `size` bytes.
    pub(super) fn address_of_bytes(&self, size: usize) -> *const u8 {
        self.base.cast::<u8>().wrapping_offset(self.start.wrapping_mul(size as isize))
    }

    /// It wraps because an empty matrix may have any strides.
    #[inline(always)]
    fn position(&self, row: usize, column: usize) -> isize {
        let down = (row as isize).wrapping_mul(self.strides[0]);
        self.start.wrapping_add(down).wrapping_add((column as isize).wrapping_mul(self.strides[1]))
    }
}

/// A matrix to write, whose rows are slices that do not overlap.
pub(crate) struct MatrixMut<'a, T> {
    start: *mut T,
    shape: [usize; 2],
    row_stride: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a shared reference gives access to elements only through `claim`, whose callers keep to disjoint blocks.
unsafe impl<T: Send> Sync for MatrixMut<'_, T> {}

impl<'a, T: Real> MatrixMut<'a, T> {
    /// Rows that start `row_stride` apart in `data`.
    #[inline]
    pub fn new(data: &'a mut [T], shape: [usize; 2], row_stride: usize) -> Self {
        assert!(shape[1] <= row_stride, "rows of {} elements overlap at a stride of {row_stride}", shape[1]);
        assert_rows_fit(data.len(), shape, row_stride);
        Self { start: data.as_mut_ptr(), shape, row_stride, borrow: PhantomData }
    }

    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    pub(super) fn row_stride(&self) -> usize {
        self.row_stride
    }

    pub(super) fn as_mut_ptr(&mut self) -> *mut T {
        self.start
    }

    #[inline]
    pub fn row(&mut self, row: usize) -> &mut [T] {
        assert!(row < self.shape[0]);
        if self.shape[1] == 0 {
            return &mut [];
        }
        // SAFETY: the row is in the matrix, which is borrowed mutably.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.row_stride), self.shape[1]) }
    }

    #[inline]
    pub fn block(&mut self, rows: Range<usize>, columns: Range<usize>) -> MatrixMut<'_, T> {
        // SAFETY: the whole matrix stays borrowed while the block lives.
        unsafe { self.claim(rows, columns) }
    }

    /// One task's block of a matrix that several write at once.
    ///
    /// # Safety
    /// No other block that overlaps this one may be in use while it lives.
    #[inline]
    pub unsafe fn claim(&self, rows: Range<usize>, columns: Range<usize>) -> MatrixMut<'_, T> {
        assert_block_fits(self.shape, &rows, &columns);
        let start = self.start.wrapping_add(rows.start * self.row_stride + columns.start);
        MatrixMut { start, shape: [rows.len(), columns.len()], row_stride: self.row_stride, borrow: PhantomData }
    }
}

#[inline]
fn assert_rows_fit(len: usize, [rows, columns]: [usize; 2], row_stride: usize) {
    assert!(rows == 0 || columns == 0 || (rows - 1).saturating_mul(row_stride).saturating_add(columns) <= len);
}

#[inline]
fn assert_block_fits(shape: [usize; 2], rows: &Range<usize>, columns: &Range<usize>) {
    assert!(rows.start <= rows.end && rows.end <= shape[0] && columns.start <= columns.end && columns.end <= shape[1]);
}

/// Cuts `0..len` into ranges of `step`, of which the last may be shorter.
#[inline]
pub(crate) fn ranges(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let next = move |start: usize| (start < len).then(|| start..len.min(start + step));
    std::iter::successors(next(0), move |previous| next(previous.end))
}

/// The step that cuts `len` into the fewest, nearly equal parts of about `limit` at most. It is a multiple of `unit`.
#[inline]
pub(crate) fn even_step(len: usize, limit: usize, unit: usize) -> usize {
    let step = if len <= limit { len } else { len.div_ceil(len.div_ceil(limit.max(1))) };
    step.max(1).next_multiple_of(unit)
}
