//! LU factorisation with partial pivoting.

use crate::Outcome;
use crate::matrix::{Matrix, ranges, swap_rows};
use crate::number::{Number, subtract_multiple};
use crate::triangular::Triangle;

/// Up to this many steps, plain elimination is done before a blocked one has set itself up.
const SMALL: usize = 16;
const PANEL: usize = 96;

/// Replaces a row-major matrix with its factors. Step `i` swapped rows `i` and `pivots[i] - 1`.
///
/// In Crout's order: each panel of `L` and of `U` gets all that the earlier ones take from it in one product.
pub(crate) fn factor<T: Number>(packed: &mut [T], columns: usize, pivots: &mut [i64]) -> Outcome {
    let rows = packed.len() / columns;
    if pivots.len() <= SMALL {
        eliminate(packed, columns, pivots);
        return Ok(());
    }
    let remainder = |packed: &[T], down: std::ops::Range<usize>, across: std::ops::Range<usize>, done: usize| {
        let whole = Matrix::new(packed, [rows, columns]);
        let mut block = whole.block(down.clone(), across.clone()).copied()?;
        whole.block(down, 0..done).subtract_product(whole.block(0..done, across), &mut block).map(|()| block)
    };
    for steps in ranges(pivots.len(), if pivots.len() > PANEL { PANEL } else { SMALL }) {
        let (start, end, width) = (steps.start, steps.end, steps.len());
        let mut lower = remainder(packed, start..rows, start..end, start)?;
        factor(&mut lower, width, &mut pivots[start..end])?;
        for step in steps {
            pivots[step] += start as i64;
            swap_rows(packed, columns, [step, pivots[step] as usize - 1]);
        }
        let lower = Matrix::new(&lower, [rows - start, width]);
        lower.copy_to_rows(&mut packed[start * columns + start..], columns);
        if end < columns {
            let mut upper = remainder(packed, start..end, end..columns, start)?;
            Triangle { matrix: lower.block(0..width, 0..width), upper: false, unit: true }
                .solve_in_place(&mut upper)?;
            Matrix::new(&upper, [width, columns - end]).copy_to_rows(&mut packed[start * columns + end..], columns);
        }
    }
    Ok(())
}

/// Gaussian elimination, which passes over a column that is already zero.
fn eliminate<T: Number>(packed: &mut [T], columns: usize, pivots: &mut [i64]) {
    let rows = packed.len() / columns;
    for (step, pivot) in pivots.iter_mut().enumerate() {
        let sizes = (step..rows).map(|row| (row, packed[row * columns + step].l1_norm()));
        let (best, largest) = sizes
            .fold((step, 0.0), |best, (row, size)| if size > best.1 || size.is_nan() { (row, size) } else { best });
        *pivot = best as i64 + 1;
        swap_rows(packed, columns, [step, best]);
        if largest == 0.0 {
            continue;
        }
        let (done, below) = packed.split_at_mut((step + 1) * columns);
        let pivot_row = &done[step * columns + step..];
        for row in below.chunks_exact_mut(columns).map(|row| &mut row[step..]) {
            let multiplier = row[0].over(pivot_row[0]);
            row[0] = multiplier;
            subtract_multiple(&mut row[1..], multiplier, &pivot_row[1..]);
        }
    }
}

/// Writes which row is at each place once the swaps of `pivots` are made. A pivot that names no row swaps nothing.
///
/// # Panics
/// If there are more pivots than rows.
pub fn order_of(pivots: &[i64], order: &mut [i64]) {
    order.iter_mut().zip(0..).for_each(|(row, position)| *row = position);
    let rows = 1..=order.len() as i64;
    for (step, &pivot) in pivots.iter().enumerate().filter(|(_, pivot)| rows.contains(pivot)) {
        order.swap(step, pivot as usize - 1);
    }
}
