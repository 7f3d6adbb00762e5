//! Finds where the greatest or the least value first occurs.

use super::total::{RUN, fold_run};
use super::{Block, Totals};
use crate::Isa;
use crate::arithmetic::Arithmetic;
use crate::simd::with_simd;

/// `pick` gives the better of two values, and `is_better` compares two that are not NaN.
pub(super) fn accumulate<T: Arithmetic>(
    block: Block<T>,
    totals: &mut Totals<T::Wide>,
    pick: impl Fn(T, T) -> T + Copy,
    is_better: impl Fn(T::Wide, T::Wide) -> bool,
) {
    with_simd!(Isa::current(), |simd| keep_best(block, totals, pick, is_better));
}

#[inline(always)]
fn keep_best<T: Arithmetic>(
    Block { values, rows, columns, first_row }: Block<T>,
    totals: &mut Totals<T::Wide>,
    pick: impl Fn(T, T) -> T + Copy,
    is_better: impl Fn(T::Wide, T::Wide) -> bool,
) {
    let beats = |value: T::Wide, best: T::Wide| is_better(value, best) | (value.is_nan() & !best.is_nan());
    let totals = totals.values.chunks_exact_mut(columns).zip(totals.positions.chunks_exact_mut(columns));
    for (matrix, (bests, positions)) in values.chunks_exact(rows * columns).zip(totals) {
        if let ([best], [position]) = (&mut *bests, &mut *positions) {
            // Finding a run's best value is fast, and few runs then have to be searched for it.
            let mut winner = None;
            for (index, run) in matrix.chunks(RUN).enumerate() {
                let candidate = fold_run(run, pick);
                if beats(candidate.widen(), *best) {
                    (*best, winner) = (candidate.widen(), Some((index * RUN, candidate)));
                }
            }
            if let Some((start, found)) = winner {
                *position = (first_row + start + find(&matrix[start..], found)) as i64;
            }
            continue;
        }
        for (index, row) in matrix.chunks_exact(columns).enumerate() {
            for ((best, position), value) in bests.iter_mut().zip(positions.iter_mut()).zip(row) {
                let wins = beats(value.widen(), *best);
                *best = if wins { value.widen() } else { *best };
                *position = if wins { (first_row + index) as i64 } else { *position };
            }
        }
    }
}

/// Where `wanted`, which may be NaN, first occurs among `values`, whose first NaN comes no sooner.
#[inline(always)]
fn find<T: Arithmetic>(values: &[T], wanted: T) -> usize {
    const LANES: usize = 32;
    let is_it = |value: T| (value == wanted) | value.is_nan();
    let mut start = 0;
    for lanes in values.as_chunks::<LANES>().0 {
        let mut any = false;
        for &value in lanes {
            any |= is_it(value);
        }
        if any {
            break;
        }
        start += LANES;
    }
    start + values[start..].iter().take_while(|&&value| !is_it(value)).count()
}
