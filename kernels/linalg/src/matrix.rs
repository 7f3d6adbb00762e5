//! Views of one matrix, and their products.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use dimwise_kernels::matmul::{Addend, Multiply, Operand, Product, Sizes};
use dimwise_kernels::memory::Scratch;

use crate::{Outcome, number::Number};

/// The rows that a transposing copy writes at a time, which keeps what it reads in the first cache.
const COPIED_ROWS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T> {
    data: &'a [T],
    start: usize,
    shape: [usize; 2],
    strides: [usize; 2],
    is_conjugated: bool,
}

impl<'a, T: Number> Matrix<'a, T> {
    /// A row-major matrix.
    pub fn new(data: &'a [T], shape: [usize; 2]) -> Self {
        Self { data, start: 0, shape, strides: [shape[1], 1], is_conjugated: false }
    }

    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], strides: [self.strides[1], self.strides[0]], ..self }
    }

    pub fn adjoint(self) -> Self {
        Self { is_conjugated: !self.is_conjugated, ..self.transposed() }
    }

    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self { start: self.position(rows.start, columns.start), shape: [rows.len(), columns.len()], ..self }
    }

    #[inline]
    fn position(&self, row: usize, column: usize) -> usize {
        self.start + row * self.strides[0] + column * self.strides[1]
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> T {
        self.data[self.position(row, column)].conj_if(self.is_conjugated)
    }

    /// Copies it to a row-major matrix.
    pub fn copy_to(self, target: &mut [T]) {
        self.copy_to_rows(target, self.columns());
    }

    /// Copies it to the start of rows that are `stride` apart.
    pub fn copy_to_rows(self, target: &mut [T], stride: usize) {
        let [rows, columns] = self.shape;
        if self.strides[1] == 1 && columns > 0 && !(self.is_conjugated && T::PARTS > 1) {
            for row in 0..rows {
                target[row * stride..][..columns].copy_from_slice(&self.data[self.position(row, 0)..][..columns]);
            }
            return;
        }
        for band in ranges(rows, COPIED_ROWS) {
            for column in 0..columns {
                band.clone().for_each(|row| target[row * stride + column] = self.get(row, column));
            }
        }
    }

    /// A row-major copy.
    pub fn copied(self) -> Outcome<Scratch<T>> {
        let mut copy = Scratch::new(self.rows() * self.columns())?;
        self.copy_to(&mut copy);
        Ok(copy)
    }

    /// Takes `self · right` from the row-major `target`.
    pub fn subtract_product(self, right: Matrix<T>, target: &mut [T]) -> Outcome {
        if target.is_empty() || self.columns() == 0 {
            return Ok(());
        }
        let sizes = Sizes { batch: &[], rows: self.rows(), depth: self.columns(), columns: right.columns() * T::PARTS };
        let strides = self.strides.map(|stride| (stride * T::PARTS) as isize);
        let mut add = |alpha: f64, part: usize, right: Matrix<f64>| {
            let floats: &[f64] = cast_slice(self.data);
            let left = Operand { data: floats.into(), offset: self.start * T::PARTS + part, strides: &strides };
            let right_strides = right.strides.map(|stride| stride as isize);
            let right = Operand { data: right.data.into(), offset: right.start, strides: &right_strides };
            let product = Product { sizes, alpha, left, right, addend: Some((Addend::Output, 1.0)) };
            f64::matmul(&product, cast_slice_mut(target))
        };
        if T::PARTS == 1 {
            let Matrix { data, start, shape, strides, is_conjugated } = right;
            return add(-1.0, 0, Matrix { data: cast_slice(data), start, shape, strides, is_conjugated });
        }
        // `(a + ib) · z` is `a · z + b · iz`, and a real factor treats the parts of `z` as so many more columns.
        let (mut copy, shape) = (right.copied()?, [sizes.depth, sizes.columns]);
        add(-1.0, 0, Matrix::new(cast_slice(&copy), shape))?;
        copy.iter_mut().for_each(|z| *z = T::new(-z.im(), z.re()));
        add(if self.is_conjugated { 1.0 } else { -1.0 }, 1, Matrix::new(cast_slice(&copy), shape))
    }
}

/// Cuts `0..len` into ranges of `step`, of which the last may be shorter.
pub(crate) fn ranges(len: usize, step: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..len.div_ceil(step)).map(move |index| index * step..len.min((index + 1) * step))
}

/// Two different rows of a row-major matrix.
#[inline]
pub(crate) fn two_rows<T>(data: &mut [T], width: usize, rows: [usize; 2]) -> [&mut [T]; 2] {
    data.get_disjoint_mut(rows.map(|row| row * width..(row + 1) * width)).expect("the rows differ")
}

pub(crate) fn swap_rows<T>(data: &mut [T], width: usize, rows: [usize; 2]) {
    if rows[0] != rows[1] {
        let [first, second] = two_rows(data, width, rows);
        first.swap_with_slice(second);
    }
}
