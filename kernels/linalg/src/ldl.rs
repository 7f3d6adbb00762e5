//! Bunch and Kaufman's factorisation of a symmetric or Hermitian matrix, which need not be definite.
//!
//! `D` has blocks of one or two rows. A block's last row was swapped with the row that its pivot names, and both pivots
//! of a block of two are negative. A swap leaves the earlier columns of `L` as they are.

use crate::matrix::{Matrix, swap_rows, two_rows};
use crate::number::{Number, subtract_multiple};

/// `(1 + √17) / 8`, which gives the least bound on the growth of the elements.
const THRESHOLD: f64 = 0.640_388_203_202_207_6;

/// Writes `L` and `D` to the lower triangle of `packed`. A singular matrix leaves a block of one zero.
pub(crate) fn factor<T: Number>(matrix: Matrix<T>, hermitian: bool, packed: &mut [T], pivots: &mut [i64]) {
    let size = matrix.rows();
    matrix.copy_to(packed);
    let mut start = 0;
    while start < size {
        if hermitian {
            packed[start * size + start..]
                .iter_mut()
                .step_by(size + 1)
                .for_each(|value| *value = T::new(value.re(), 0.0));
        }
        // Only the lower triangle is kept up to date. A row is completed from it when that is swapped or subtracted.
        let mirror = |packed: &mut [T], row: usize| {
            (row + 1..size).for_each(|at| packed[row * size + at] = packed[at * size + row].conj_if(hermitian));
        };
        let (height, partner) = choose(Matrix::new(packed, [size, size]), start);
        let (last, end) = (start + height - 1, start + height);
        if partner != last {
            (start..=partner).for_each(|row| mirror(packed, row));
            (start..size).for_each(|column| packed.swap(last * size + column, partner * size + column));
            (start..size).for_each(|row| packed.swap(row * size + last, row * size + partner));
        }
        pivots[start..end].fill(if height == 1 { partner as i64 + 1 } else { -(partner as i64) - 1 });
        (start..end).for_each(|row| mirror(packed, row));

        let block = Block::at(Matrix::new(packed, [size, size]).transposed(), start, height, hermitian, true);
        let (own, below) = packed[start * size..].split_at_mut(height * size);
        if height == 2 || own[start].l1_norm() != 0.0 {
            for (index, row) in (end..).zip(below.chunks_exact_mut(size)) {
                let multipliers = block.solve([row[start], row[last]]);
                for (at, source) in own.chunks_exact(size).enumerate() {
                    row[start + at] = multipliers[at];
                    subtract_multiple(&mut row[end..=index], multipliers[at], &source[end..]);
                }
            }
        }
        start = end;
    }
    packed.chunks_exact_mut(size).enumerate().for_each(|(index, row)| row[index + 1..].fill(T::zero()));
}

/// The height of the block at `start`, and the row that is to be its last. Only the lower triangle is read.
fn choose<T: Number>(matrix: Matrix<T>, start: usize) -> (usize, usize) {
    let size = |row: usize, column: usize| matrix.get(row.max(column), row.min(column)).l1_norm();
    let largest_beside = |line: usize| {
        let others = (start..matrix.rows()).filter(|&other| other != line).map(|other| (other, size(line, other)));
        others.fold((start, 0.0), |best, other| if other.1 > best.1 { other } else { best })
    };
    let (diagonal, (rival, in_column)) = (size(start, start), largest_beside(start));
    if rival == start || diagonal >= THRESHOLD * in_column {
        return (1, start);
    }
    let in_row = largest_beside(rival).1;
    if diagonal >= THRESHOLD * in_column * (in_column / in_row) {
        (1, start)
    } else {
        (if size(rival, rival) >= THRESHOLD * in_row { 1 } else { 2 }, rival)
    }
}

/// A block of `D`.
enum Block<T> {
    One(T),
    Two([[T; 2]; 2]),
}

impl<T: Number> Block<T> {
    /// The block at `start`, of which `matrix` holds the upper triangle or the lower.
    fn at(matrix: Matrix<T>, start: usize, height: usize, hermitian: bool, upper: bool) -> Self {
        if height == 1 {
            return Block::One(matrix.get(start, start));
        }
        let stored = if upper { matrix.get(start, start + 1) } else { matrix.get(start + 1, start) };
        let [above, below] = [!upper, upper].map(|is_mirrored| stored.conj_if(hermitian && is_mirrored));
        Block::Two([[matrix.get(start, start), above], [below, matrix.get(start + 1, start + 1)]])
    }

    /// `self⁻¹ · values`. The elements off the diagonal are the large ones, so each equation is first divided by its
    /// own.
    fn solve(&self, values: [T; 2]) -> [T; 2] {
        match *self {
            Block::One(value) => [values[0].over(value); 2],
            Block::Two([[first, above], [below, second]]) => {
                let (first, second) = (first.over(above), second.over(below));
                let (x, y) = (values[0].over(above), values[1].over(below));
                [second * x - y, first * y - x].map(|value| value.over(first * second - T::one()))
            }
        }
    }
}

/// Replaces the row-major `values` with the solution, or with NaN if the pivots are not those of a factorisation.
pub(crate) fn solve<T: Number>(packed: Matrix<T>, hermitian: bool, pivots: &[i64], values: &mut [T]) {
    let (size, width) = (pivots.len(), values.len() / pivots.len());
    let height_at = |row: usize| if pivots[row] < 0 { 2 } else { 1 };
    let swap = |values: &mut [T], row: usize| swap_rows(values, width, [row, pivots[row].unsigned_abs() as usize - 1]);
    let mut start = 0;
    while start < size {
        let (height, end) = (height_at(start), start + height_at(start));
        if pivots.get(end - 1) != Some(&pivots[start]) || !(1..=size as u64).contains(&pivots[start].unsigned_abs()) {
            return values.fill(T::new(f64::NAN, 0.0));
        }
        swap(values, end - 1);
        for (own, later) in (start..end).flat_map(|own| (end..size).map(move |later| (own, later))) {
            let [target, source] = two_rows(values, width, [later, own]);
            subtract_multiple(target, packed.get(later, own), source);
        }
        let block = Block::at(packed, start, height, hermitian, false);
        for (first, last) in (0..width).map(|column| (start * width + column, (end - 1) * width + column)) {
            [values[first], values[last]] = block.solve([values[first], values[last]]);
        }
        start = end;
    }
    let mut end = size;
    while end > 0 {
        let start = end - height_at(end - 1);
        for (own, later) in (start..end).flat_map(|own| (end..size).map(move |later| (own, later))) {
            let [target, source] = two_rows(values, width, [own, later]);
            subtract_multiple(target, packed.get(later, own).conj_if(hermitian), source);
        }
        swap(values, end - 1);
        end = start;
    }
}
