//! Triangular solves, halved again and again so that nearly all the work is in products.

use std::ops::Range;

use dimwise_kernels::parallel::{SharedSlice, try_for_each_range};

use crate::Outcome;
use crate::matrix::{Matrix, two_rows};
use crate::number::{Number, subtract_multiple};

/// Up to this size, substitution is done before a product has set itself up.
const SMALL: usize = 8;
/// The right-hand sides that one task takes through the whole triangle.
const PANEL_COLUMNS: usize = 128;

/// One side of a square matrix.
#[derive(Clone, Copy)]
pub(crate) struct Triangle<'a, T> {
    pub matrix: Matrix<'a, T>,
    pub upper: bool,
    pub unit: bool,
}

impl<T: Number> Triangle<'_, T> {
    /// Writes `self⁻¹ · values` to the row-major `solution`.
    pub fn solve(self, values: Matrix<T>, solution: &mut [T]) -> Outcome {
        let (size, width) = (values.rows(), values.columns());
        if width < 2 * PANEL_COLUMNS {
            values.copy_to(solution);
            return self.solve_in_place(solution);
        }
        let solution = SharedSlice::new(solution);
        try_for_each_range(width, PANEL_COLUMNS, |columns| {
            let mut panel = values.block(0..size, columns.clone()).copied()?;
            self.solve_in_place(&mut panel)?;
            for (row, solved) in panel.chunks_exact(columns.len()).enumerate() {
                // SAFETY: no other task has any of these columns.
                unsafe { solution.range(row * width + columns.start..row * width + columns.end) }
                    .copy_from_slice(solved);
            }
            Ok(())
        })
    }

    /// Replaces the row-major `values` with `self⁻¹ · values`.
    pub fn solve_in_place(self, values: &mut [T]) -> Outcome {
        let size = self.matrix.rows();
        let width = values.len() / size;
        if size <= SMALL {
            self.substitute(values, width);
            return Ok(());
        }
        let half = (size / 2).next_multiple_of(SMALL);
        let (top, bottom) = values.split_at_mut(half * width);
        let (top, bottom) = ((0..half, top), (half..size, bottom));
        let ((first, known), (second, rest)) = if self.upper { (bottom, top) } else { (top, bottom) };
        self.corner(first.clone()).solve_in_place(known)?;
        let known = Matrix::new(known, [first.len(), width]);
        self.matrix.block(second.clone(), first).subtract_product(known, rest)?;
        self.corner(second).solve_in_place(rest)
    }

    fn corner(self, range: Range<usize>) -> Self {
        Self { matrix: self.matrix.block(range.clone(), range), ..self }
    }

    fn substitute(self, values: &mut [T], width: usize) {
        let size = self.matrix.rows();
        let row_at = |step: usize| if self.upper { size - 1 - step } else { step };
        for (step, row) in (0..size).map(row_at).enumerate() {
            for known in (0..step).map(row_at) {
                let [target, source] = two_rows(values, width, [row, known]);
                subtract_multiple(target, self.matrix.get(row, known), source);
            }
            if !self.unit {
                let divisor = self.matrix.get(row, row);
                values[row * width..][..width].iter_mut().for_each(|value| *value = value.over(divisor));
            }
        }
    }
}
