//! The Cholesky factor and its gradient, a panel of columns at a time. They take `n³ / 6` and `n³ / 3` multiplications.

use dimwise_kernels::memory::Scratch;
use dimwise_kernels::parallel::{chunks, try_for_each_chunk};

use crate::Outcome;
use crate::matrix::{Matrix, ranges, two_rows};
use crate::number::{Number, subtract_multiple};
use crate::triangular::Triangle;

const PANEL: usize = 64;
/// The rows of a panel that one task divides.
const TASK_ROWS: usize = 64;

/// Writes the lower factor of the matrix that has this lower triangle.
pub(crate) fn factor<T: Number>(matrix: Matrix<T>, lower: &mut [T]) -> Outcome {
    let size = matrix.rows();
    for steps in ranges(size, PANEL) {
        let (start, end, width) = (steps.start, steps.end, steps.len());
        let done = Matrix::new(lower, [size, size]);
        let mut panel = matrix.block(start..size, steps.clone()).copied()?;
        done.block(start..size, 0..start).subtract_product(done.block(steps, 0..start).adjoint(), &mut panel)?;

        let (corner, below) = panel.split_at(width * width);
        let mut corner = Matrix::new(corner, [width, width]).adjoint().copied()?;
        factor_corner(&mut corner, width);
        let upper = Matrix::new(&corner, [width, width]);
        let (own_rows, later_rows) = lower[start * size..].split_at_mut(width * size);
        upper.adjoint().copy_to_rows(&mut own_rows[start..], size);
        own_rows.chunks_exact_mut(size).for_each(|row| row[end..].fill(T::zero()));
        divide_into(later_rows, size, start, below, Triangle { matrix: upper, upper: true, unit: false })?;
    }
    Ok(())
}

/// Replaces an upper triangle with the upper factor, whose rows are what vector code wants.
fn factor_corner<T: Number>(corner: &mut [T], size: usize) {
    for step in 0..size {
        let (row, below) = corner[step * size..].split_at_mut(size);
        let root = if row[step].re() > 0.0 { row[step].re().sqrt() } else { f64::NAN };
        row[..step].fill(T::zero());
        row[step] = T::new(root, 0.0);
        row[step + 1..].iter_mut().for_each(|value| *value = *value / root);
        for (later, target) in (step + 1..).zip(below.chunks_exact_mut(size)) {
            subtract_multiple(&mut target[later..], row[later].conj(), &row[later..]);
        }
    }
}

/// Writes the Hermitian `S` for which `2 · S · lower` has the lower triangle of `of_lower`, from its last columns back.
pub(crate) fn gradient<T: Number>(lower: Matrix<T>, of_lower: Matrix<T>, result: &mut [T]) -> Outcome {
    let size = lower.rows();
    for steps in ranges(size, PANEL).rev() {
        let (start, end, width) = (steps.start, steps.end, steps.len());
        let (own, beneath) = (lower.block(steps.clone(), steps.clone()), lower.block(end..size, steps.clone()));
        let mut panel = of_lower.block(start..size, steps.clone()).copied()?;
        panel.iter_mut().for_each(|value| *value = *value * 0.5);
        let (corner, below) = panel.split_at_mut(width * width);

        let (own_rows, later_rows) = result[start * size..].split_at_mut(width * size);
        let later = [size - end, size];
        Matrix::new(later_rows, later).block(0..later[0], end..size).subtract_product(beneath, below)?;
        divide_into(later_rows, size, start, below, Triangle { matrix: own, upper: false, unit: false })?;

        let mirrored = Matrix::new(later_rows, later).block(0..later[0], steps).adjoint();
        mirrored.copy_to_rows(&mut own_rows[end..], size);
        Matrix::new(own_rows, [width, size]).block(0..width, end..size).subtract_product(beneath, corner)?;
        let corner = gradient_of_corner(own, Matrix::new(corner, [width, width]))?;
        Matrix::new(&corner, [width, width]).copy_to_rows(&mut own_rows[start..], size);
    }
    Ok(())
}

/// The Hermitian `S` for which `S · lower` has the lower triangle of `target`.
fn gradient_of_corner<T: Number>(lower: Matrix<T>, target: Matrix<T>) -> Outcome<Scratch<T>> {
    let size = lower.rows();
    let mut result = target.adjoint().copied()?;
    for step in (0..size).rev() {
        let (root, mut diagonal) = (lower.get(step, step).re(), target.get(step, step).re());
        for later in step + 1..size {
            let [row, known] = two_rows(&mut result, size, [step, later]);
            subtract_multiple(&mut row[step + 1..], lower.get(later, step).conj(), &known[step + 1..]);
        }
        for later in step + 1..size {
            let value = result[step * size + later] / root;
            (result[step * size + later], result[later * size + step]) = (value, value.conj());
            diagonal -= (value * lower.get(later, step)).re();
        }
        result[step * size + step] = T::new(diagonal / root, 0.0);
    }
    Ok(result)
}

/// Writes `panel · divisor⁻¹` to `rows`, each `size` long, from column `start` on.
fn divide_into<T: Number>(rows: &mut [T], size: usize, start: usize, panel: &[T], divisor: Triangle<T>) -> Outcome {
    if rows.is_empty() {
        return Ok(());
    }
    let width = divisor.matrix.rows();
    let transposed = Triangle { matrix: divisor.matrix.transposed(), upper: !divisor.upper, ..divisor };
    try_for_each_chunk(chunks(rows, TASK_ROWS * size), |task, rows| {
        let height = rows.len() / size;
        let mut tile = Matrix::new(&panel[task * TASK_ROWS * width..], [height, width]).transposed().copied()?;
        transposed.solve_in_place(&mut tile)?;
        Matrix::new(&tile, [width, height]).transposed().copy_to_rows(&mut rows[start..], size);
        Ok(())
    })
}
