//! Choosing a unit for each coordinate, so that a matrix's rows are about as large as its columns.
//!
//! That keeps the eigenvalues, whose errors are in proportion to the largest element. The method is Parlett's and
//! Reinsch's, with the diagonal counted so that a nearly triangular matrix is left alone.

use dimwise_kernels::memory::Scratch;

use crate::{Outcome, number::Number};

/// A change must shrink the sum of its row and its column to this share, so that the sweeps end.
const LEAST_GAIN: f64 = 0.95;
/// No unit is further from 1 than this factor, so that the vectors stay in range.
const WIDEST_UNIT: f64 = 1e100;

/// Replaces the finite, column-major `A` with `D⁻¹ · A · D`, and gives the diagonal of `D`. Nothing is rounded, since
/// that holds powers of two. The largest is 1.
pub(crate) fn balance<T: Number>(matrix: &mut [T], size: usize) -> Outcome<Scratch<f64>> {
    let mut units = Scratch::<f64>::new(size)?;
    units.fill(1.0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (at, unit) in units.iter_mut().enumerate() {
            let column: f64 = matrix[at * size..][..size].iter().map(T::l1_norm).sum();
            let row: f64 = matrix[at..].iter().step_by(size).map(T::l1_norm).sum();
            let factor = (0.5 * (row.log2() - column.log2())).round().exp2();
            let is_in_range = (WIDEST_UNIT.recip()..=WIDEST_UNIT).contains(&(*unit * factor));
            if is_in_range && column * factor + row / factor < LEAST_GAIN * (column + row) {
                for other in (0..size).filter(|&other| other != at) {
                    matrix[at * size + other] = matrix[at * size + other] * factor;
                    matrix[other * size + at] = matrix[other * size + at] / factor;
                }
                (*unit, has_changed) = (*unit * factor, true);
            }
        }
    }
    let largest = units.iter().copied().fold(0.0, f64::max);
    units.iter_mut().for_each(|unit| *unit /= largest);
    Ok(units)
}
