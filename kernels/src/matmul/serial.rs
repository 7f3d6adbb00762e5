//! One product on one thread: the choice of kernel, and the blocking for the caches.

use std::ops::Range;

use super::blocking::Blocking;
use super::format::{Real, SkinnyKernel};
use super::matrix::{Matrix, MatrixMut, even_step, ranges};
use super::pack::{IN_PLACE_BYTES, padded_stride};
use super::tile::{Plus, TILE_ROWS, TileShape, multiply_block};
use crate::memory::OutOfMemory;
use crate::scratch::Scratch;
use crate::simd::Isa;

/// The most terms that are summed before a tile is stored.
const BLOCK_DEPTH: usize = 288;
/// Rows of a left matrix that are copied at a time, when it cannot be read in place.
pub(super) const BLOCK_ROWS: usize = 16 * TILE_ROWS;
/// The most terms that a skinny kernel is given at a time.
const SKINNY_DEPTH: usize = 4096;
/// About the most sums that it is given. Cutting a row of the right matrix would shorten a stream.
const SKINNY_SUMS: usize = 16 << 10;

/// `alpha * left · right + plus`.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a, T: 'static> {
    pub alpha: T,
    pub left: Matrix<'a, T>,
    pub right: Matrix<'a, T>,
    pub plus: Plus<'a, T>,
}

/// Which kernel runs a product. Each element of the result depends on this, but not on how the result is cut up.
#[derive(Clone, Copy)]
pub(super) enum Method<T: 'static> {
    Tiled,
    /// The left matrix has few rows.
    FewRows(SkinnyKernel<T>),
    /// The right matrix has few columns, so the kernel computes the transposed product.
    FewColumns(SkinnyKernel<T>),
}

impl<'a, T: Real> Term<'a, T> {
    /// `left · right + plus`.
    pub fn new(left: Matrix<'a, T>, right: Matrix<'a, T>, plus: Plus<'a, T>) -> Self {
        Self { alpha: T::ONE, left, right, plus }
    }

    /// Computes it on this thread.
    pub fn write(&self, isa: Isa, output: &mut MatrixMut<T>) -> Result<(), OutOfMemory> {
        // SAFETY: the method is this term's own.
        unsafe { self.write_by(self.method(), Blocking::USUAL, isa, output) }
    }

    /// The term that gives a block of this one's result.
    pub(super) fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self {
            alpha: self.alpha,
            left: self.left.row_block(rows.clone()),
            right: self.right.block(0..self.right.rows(), columns.clone()),
            plus: self.plus.block(rows, columns),
        }
    }

    pub(super) fn method(&self) -> Method<T> {
        let method = if self.left.rows() <= self.right.columns() {
            skinny_kernel(self.left.rows(), self.right).map(Method::FewRows)
        } else {
            skinny_kernel(self.right.columns(), self.left.transposed()).map(Method::FewColumns)
        };
        method.unwrap_or(Method::Tiled)
    }

    /// # Safety
    /// `method` must have been chosen for operands of the same formats.
    pub(super) unsafe fn write_by(
        &self,
        method: Method<T>,
        blocking: Blocking,
        isa: Isa,
        output: &mut MatrixMut<T>,
    ) -> Result<(), OutOfMemory> {
        let Self { left, right, .. } = *self;
        assert!(output.shape() == [left.rows(), right.columns()] && left.columns() == right.rows());
        match method {
            _ if left.columns() == 0 => self.plus.write(output, |_, _| T::ZERO),
            Method::Tiled => self.write_tiled(blocking, isa, output)?,
            Method::FewRows(kernel) => {
                for columns in ranges(right.columns(), skinny_width(left.rows())) {
                    let part = self.block(0..left.rows(), columns.clone());
                    // SAFETY: the kernel is of the right matrix's format.
                    let sums = unsafe { skinny_sums(isa, kernel, part.left, part.right)? };
                    let (sums, width) = (&*sums, columns.len());
                    let output = &mut output.block(0..left.rows(), columns);
                    part.plus.write(output, |row, column| self.alpha * sums[row * width + column]);
                }
            }
            Method::FewColumns(kernel) => {
                for rows in ranges(left.rows(), skinny_width(right.columns())) {
                    let part = self.block(rows.clone(), 0..right.columns());
                    // SAFETY: the kernel is of the left matrix's format.
                    let sums = unsafe { skinny_sums(isa, kernel, part.right.transposed(), part.left.transposed())? };
                    let (sums, height) = (&*sums, rows.len());
                    let output = &mut output.block(rows, 0..right.columns());
                    part.plus.write(output, |row, column| self.alpha * sums[column * height + row]);
                }
            }
        }
        Ok(())
    }

    fn write_tiled(&self, blocking: Blocking, isa: Isa, output: &mut MatrixMut<T>) -> Result<(), OutOfMemory> {
        let Self { alpha, left, right, mut plus } = *self;
        // Not `is_plain`, which any block of one column is: the rounding must not depend on how the work was cut.
        if matches!(plus, Plus::Matrix(_, addend) if !addend.is_native() || addend.strides()[1] != 1) {
            plus.write(output, |_, _| T::ZERO);
            plus = Plus::Output(T::ONE);
        }
        if !left.is_native()
            && let Some(result) = (left.format().write_in_pairs)(&Self { plus, ..*self }, blocking, isa, output)
        {
            return result;
        }
        let ([height, depth], width) = (left.shape(), right.columns());
        let depth_step = depth_step(depth);
        if depth_step == depth && left.is_plain() && depth * width * size_of::<T>() <= IN_PLACE_BYTES {
            // It is one block, and so small that planning would show.
            let mut buffer = Scratch::new(depth * TileShape::of::<T>(isa).round_to_panels(width))?;
            multiply_block(alpha, &left, &right.as_right(isa, &mut buffer), &plus, output);
            return Ok(());
        }
        let column_step = even_step(width, block_columns::<T>(blocking, isa, depth), TileShape::of::<T>(isa).columns);
        let left_in_place =
            left.is_plain() || (left.is_native() && left.transposed().row_block(0..depth_step).is_compact());
        let row_step = if left_in_place { height.max(1) } else { even_step(height, BLOCK_ROWS, 8 * TILE_ROWS) };
        let mut left_buffer = Scratch::new(if left_in_place { 0 } else { row_step * padded_stride(depth_step) })?;
        let right_in_place = right.row_block(0..depth_step).small_panels(isa).is_some();
        let mut right_buffer = Scratch::new(if right_in_place { 0 } else { depth_step * column_step })?;

        for columns in ranges(width, column_step) {
            for terms in ranges(depth, depth_step) {
                let panels = right.block(terms.clone(), columns.clone()).as_right(isa, &mut right_buffer);
                for rows in ranges(height, row_step) {
                    let mut block = left.block(rows.clone(), terms.clone());
                    if !left_in_place {
                        block = block.as_left(isa, &mut left_buffer);
                    }
                    let first = terms.start == 0;
                    let plus = if first { plus.block(rows.clone(), columns.clone()) } else { Plus::Output(T::ONE) };
                    multiply_block(alpha, &block, &panels, &plus, &mut output.block(rows, columns.clone()));
                }
            }
        }
        Ok(())
    }
}

pub(super) fn depth_step(depth: usize) -> usize {
    if depth <= BLOCK_DEPTH { depth.max(1) } else { even_step(depth, BLOCK_DEPTH, 16) }
}

/// How many columns of the right matrix are packed at a time.
pub(super) fn block_columns<T: Real>(blocking: Blocking, isa: Isa, depth: usize) -> usize {
    let bytes = blocking.cache_eighths * if isa.vectors() == crate::Vectors::Avx512 { 128 << 10 } else { 64 << 10 };
    (bytes / size_of::<T>() / depth_step(depth)).min(1024)
}

/// How many columns a skinny kernel is given with so many rows. It is a whole number of any vectors.
fn skinny_width(rows: usize) -> usize {
    SKINNY_SUMS / rows.clamp(1, 4).next_power_of_two()
}

/// The kernel that streams `right` against so few rows, if there is one that beats packing it.
fn skinny_kernel<T: Real>(rows: usize, right: Matrix<T>) -> Option<SkinnyKernel<T>> {
    let [depth, width] = right.shape();
    // Each dot product ends in a sum across lanes, which a short one does not repay.
    let deep = rows == 1 || depth >= 16 * rows;
    if right.transposed().has_dense_rows() && depth > 1 && rows <= 12 && deep {
        Some(right.format().dot_columns)
    } else if right.has_dense_rows()
        && rows <= 4
        && depth.min(width) >= 32
        && !(right.is_native() && right.is_compact())
    {
        Some(right.format().combine_rows)
    } else {
        None
    }
}

/// The row-major product.
///
/// # Safety
/// `kernel` must be of the format of `right`.
unsafe fn skinny_sums<T: Real>(
    isa: Isa,
    kernel: SkinnyKernel<T>,
    left: Matrix<T>,
    right: Matrix<T>,
) -> Result<Scratch<T>, OutOfMemory> {
    let mut sums = Scratch::new(left.rows() * right.columns())?;
    sums.fill(T::ZERO);
    let stride = padded_stride(left.columns().min(SKINNY_DEPTH));
    let mut buffer = Scratch::new(if left.is_plain() { 0 } else { left.rows() * stride })?;
    for terms in ranges(left.columns(), SKINNY_DEPTH) {
        let block = left.block(0..left.rows(), terms.clone()).as_left(isa, &mut buffer);
        // SAFETY: the caller vouches for the format.
        unsafe { kernel(isa, &block, &right.row_block(terms), &mut sums) };
    }
    Ok(sums)
}

impl<T: Real> Plus<'_, T> {
    pub(super) fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        match *self {
            Plus::Matrix(beta, matrix) => Plus::Matrix(beta, matrix.block(rows, columns)),
            other => other,
        }
    }

    /// Writes `value(row, column)` plus this to each element.
    pub(super) fn write(&self, output: &mut MatrixMut<T>, value: impl Fn(usize, usize) -> T) {
        for row in 0..output.shape()[0] {
            let elements = output.row(row).iter_mut().enumerate();
            match *self {
                Plus::Nothing => elements.for_each(|(column, element)| *element = value(row, column)),
                Plus::Output(beta) => {
                    elements.for_each(|(column, element)| *element = value(row, column) + beta * *element);
                }
                Plus::Matrix(beta, matrix) => {
                    elements
                        .for_each(|(column, element)| *element = value(row, column) + beta * matrix.get(row, column));
                }
            }
        }
    }
}
