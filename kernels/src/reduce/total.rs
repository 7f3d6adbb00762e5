//! The loops of sums, products, maxima and minima. They are plain, and shaped so that the compiler vectorises them.

use std::hint::black_box;

use super::{Block, Totals};
use crate::arithmetic::Arithmetic;
use crate::simd::prefetch;

/// How many values each lane combines in their own type before they join a total.
const DEPTH: usize = 32;
/// How many lanes run along a row: enough registers to hide the latency of an addition.
const LANES: usize = 32;
/// The lanes of one register.
const GROUP: usize = 8;
/// The longest run that [`fold_run`] should be given.
pub(super) const RUN: usize = DEPTH * LANES;
/// How many columns are combined at once.
const STRIP: usize = 256;
/// How many bytes ahead of a run its memory is asked for.
const LOOK_AHEAD: usize = 2048;

/// Combines values by `combine`, and hands the partial results to `absorb` with their total and its error.
#[inline(always)]
pub(super) fn accumulate<T: Arithmetic>(
    Block { values, rows, columns, .. }: Block<T>,
    totals: &mut Totals<T::Wide>,
    combine: impl Fn(T, T) -> T + Copy,
    absorb: impl Fn(&mut T::Wide, &mut T::Wide, T::Wide),
) {
    if columns == 1 {
        for ((run, total), error) in values.chunks_exact(rows).zip(&mut *totals.values).zip(&mut *totals.errors) {
            for run in run.chunks(RUN) {
                absorb(total, error, fold_run(run, combine).widen());
            }
        }
        return;
    }
    let mut lanes = [T::ZERO; STRIP];
    let totals = totals.values.chunks_exact_mut(columns).zip(totals.errors.chunks_exact_mut(columns));
    for (matrix, (totals, errors)) in values.chunks_exact(rows * columns).zip(totals) {
        // Several narrow rows are taken as one wide row, so that they fill the vectors too.
        let width = columns * (STRIP / columns).min(rows / GROUP).max(1);
        let (wide_rows, rest) = matrix.split_at(matrix.len() / width * width);
        for band in wide_rows.chunks(width * DEPTH) {
            if band.len() == width {
                absorb_rows(band, totals, errors, &absorb);
                continue;
            }
            for start in (0..width).step_by(STRIP) {
                let lanes = &mut lanes[..STRIP.min(width - start)];
                fold_columns(&band[start..], width, lanes, combine);
                absorb_rows(lanes, &mut totals[start..], &mut errors[start..], &absorb);
            }
        }
        absorb_rows(rest, totals, errors, &absorb);
    }
}

/// Combines a run that is not empty.
#[inline(always)]
pub(super) fn fold_run<T: Copy>(run: &[T], combine: impl Fn(T, T) -> T + Copy) -> T {
    let (groups, tail) = run.as_chunks::<GROUP>();
    let (mut result, tail) =
        if groups.is_empty() { (tail[0], &tail[1..]) } else { (fold_groups(groups, combine), tail) };
    for &value in tail {
        result = combine(result, value);
    }
    result
}

#[inline(always)]
fn fold_groups<T: Copy>(groups: &[[T; GROUP]], combine: impl Fn(T, T) -> T + Copy) -> T {
    let (mut lanes, rest) = match groups.as_chunks::<{ LANES / GROUP }>() {
        ([first, others @ ..], rest) => {
            let [mut a, mut b, mut c, mut d] = *first;
            for next in others {
                for line in 0..size_of_val(next).div_ceil(64) {
                    prefetch(next.as_ptr().wrapping_byte_add(LOOK_AHEAD + 64 * line));
                }
                (a, b) = (lanewise(a, next[0], combine), lanewise(b, next[1], combine));
                (c, d) = (lanewise(c, next[2], combine), lanewise(d, next[3], combine));
            }
            (lanewise(lanewise(a, b, combine), lanewise(c, d, combine), combine), rest)
        }
        ([], rest) => (rest[0], &rest[1..]),
    };
    for &group in rest {
        lanes = lanewise(lanes, group, combine);
    }
    // Seeing the halving below, the compiler would narrow the vectors of the loops above to match.
    lanes = black_box(lanes);
    for half in [4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

#[inline(always)]
fn lanewise<T: Copy, const N: usize>(mut left: [T; N], right: [T; N], combine: impl Fn(T, T) -> T) -> [T; N] {
    for lane in 0..N {
        left[lane] = combine(left[lane], right[lane]);
    }
    left
}

/// Combines the first columns of the rows that start `stride` apart, one column into each of `lanes`.
#[inline(always)]
fn fold_columns<T: Copy>(rows: &[T], stride: usize, lanes: &mut [T], combine: impl Fn(T, T) -> T + Copy) {
    let (groups, tail) = lanes.as_chunks_mut::<LANES>();
    let mut start = 0;
    for group in groups {
        let at = |row: usize| *rows[row..].first_chunk().expect("each row has a value for each lane");
        let mut folded = at(start);
        let mut row = start + stride;
        while row < rows.len() {
            folded = lanewise(folded, at(row), combine);
            row += stride;
        }
        *group = folded;
        start += LANES;
    }
    if !tail.is_empty() {
        tail.copy_from_slice(&rows[start..][..tail.len()]);
        for row in rows[start..].chunks(stride).skip(1) {
            for (lane, &value) in tail.iter_mut().zip(row) {
                *lane = combine(*lane, value);
            }
        }
    }
}

/// Absorbs rows as long as `totals`, of which the last may be shorter.
#[inline(always)]
fn absorb_rows<T: Arithmetic>(
    rows: &[T],
    totals: &mut [T::Wide],
    errors: &mut [T::Wide],
    absorb: &impl Fn(&mut T::Wide, &mut T::Wide, T::Wide),
) {
    for row in rows.chunks(totals.len()) {
        for ((total, error), value) in totals.iter_mut().zip(errors.iter_mut()).zip(row) {
            absorb(total, error, value.widen());
        }
    }
}
