//! The loops of sums, products, maxima and minima. They are plain, and shaped so that the compiler vectorises them.

use std::hint::black_box;

use super::{Block, Totals};
use crate::Isa;
use crate::arithmetic::Arithmetic;
use crate::memory::OutOfMemory;
use crate::scratch::Scratch;
use crate::simd::with_simd;

/// How many values each lane combines in their own type before they join a total.
const DEPTH: usize = 32;
/// How many values of a run are taken at a time.
const LANES: usize = 32;
/// The lanes of one register.
const GROUP: usize = 8;
/// The longest run that [`fold_run`] should be given.
pub(super) const RUN: usize = DEPTH * LANES;
/// The rows that are combined in their own type. They come [`STREAMS`] at a time, so the chain is within [`DEPTH`].
const BAND_ROWS: usize = 64;
/// How many columns are combined at once.
const STRIP: usize = 2048;
/// Narrow rows are joined until they are about this wide.
const JOINED_WIDTH: usize = 256;
/// How many rows are read side by side. Several streams keep more of the memory busy, and many evict one another.
const STREAMS: usize = 4;

/// Combines values by `combine`, and hands the partial results to `absorb` with their total and its error.
pub(super) fn accumulate<T: Arithmetic>(
    Block { values, rows, columns, .. }: Block<T>,
    totals: &mut Totals<T::Wide>,
    combine: impl Fn(T, T) -> T + Copy,
    absorb: impl Fn(&mut T::Wide, &mut T::Wide, T::Wide),
) -> Result<(), OutOfMemory> {
    // Each nest of loops is a function of its own: compiling one that holds them all takes several times as long.
    if columns == 1 {
        with_simd!(Isa::current(), |simd| accumulate_runs(values, rows, totals, combine, absorb));
    } else {
        let strip = &mut Scratch::<T>::new(STRIP)?[..];
        with_simd!(Isa::current(), |simd| accumulate_columns(values, [rows, columns], strip, totals, combine, absorb));
    }
    Ok(())
}

/// Reduces each column of each matrix to one total, in the room of `strip`.
#[inline(always)]
fn accumulate_columns<T: Arithmetic>(
    values: &[T],
    [rows, columns]: [usize; 2],
    strip: &mut [T],
    totals: &mut Totals<T::Wide>,
    combine: impl Fn(T, T) -> T + Copy,
    absorb: impl Fn(&mut T::Wide, &mut T::Wide, T::Wide),
) {
    let totals = totals.values.chunks_exact_mut(columns).zip(totals.errors.chunks_exact_mut(columns));
    for (matrix, (totals, errors)) in values.chunks_exact(rows * columns).zip(totals) {
        // Several narrow rows are taken as one wide row, so that they fill the vectors too.
        let width = columns * (JOINED_WIDTH / columns).min(rows / GROUP).max(1);
        let (wide_rows, rest) = matrix.split_at(matrix.len() / width * width);
        for band in wide_rows.chunks(width * BAND_ROWS).chain([rest]) {
            let is_one_row = band.len() <= width;
            let mut start = 0;
            while start < width {
                let len = if is_one_row { width } else { STRIP.min(width - start) };
                if !is_one_row {
                    fold_columns(&band[start..], width, &mut strip[..len], combine);
                }
                let folded = if is_one_row { band } else { &strip[..len] };
                absorb_rows(folded, &mut totals[start..], &mut errors[start..], &absorb);
                start += len;
            }
        }
    }
}

/// Reduces each `len` values to one total. A total does not depend on the values around its own.
#[inline(always)]
fn accumulate_runs<T: Arithmetic>(
    values: &[T],
    len: usize,
    totals: &mut Totals<T::Wide>,
    combine: impl Fn(T, T) -> T + Copy,
    absorb: impl Fn(&mut T::Wide, &mut T::Wide, T::Wide),
) {
    if T::IS_EXACT {
        for ((row, total), error) in values.chunks_exact(len).zip(&mut *totals.values).zip(&mut *totals.errors) {
            absorb(total, error, fold_run(row, combine).widen());
        }
        return;
    }
    // The streams are far apart, so that each runs on from one row into the next.
    let spacing = if len < LANES { 0 } else { totals.values.len() / STREAMS };
    for first in 0..spacing {
        for start in (0..len).step_by(RUN) {
            let mut runs = [values; STREAMS];
            for (stream, run) in runs.iter_mut().enumerate() {
                *run = &values[(first + stream * spacing) * len + start..][..RUN.min(len - start)];
            }
            for (stream, result) in fold_runs(runs, combine).into_iter().enumerate() {
                let row = first + stream * spacing;
                absorb(&mut totals.values[row], &mut totals.errors[row], result.widen());
            }
        }
    }
    let rows = values.chunks_exact(len).zip(&mut *totals.values).zip(&mut *totals.errors);
    for ((row, total), error) in rows.skip(spacing * STREAMS) {
        for run in row.chunks(RUN) {
            absorb(total, error, fold_run(run, combine).widen());
        }
    }
}

/// Combines a run that is not empty.
#[inline(always)]
pub(super) fn fold_run<T: Arithmetic>(run: &[T], combine: impl Fn(T, T) -> T + Copy) -> T {
    if !T::IS_EXACT {
        return fold_runs([run], combine)[0];
    }
    // Where order does not matter, the compiler finds the lanes itself.
    let mut result = run[0];
    for &value in &run[1..] {
        result = combine(result, value);
    }
    result
}

/// Combines each of several runs of one length, which is not zero.
#[inline(always)]
fn fold_runs<T: Copy, const N: usize>(runs: [&[T]; N], combine: impl Fn(T, T) -> T + Copy) -> [T; N] {
    let (len, mut results) = (runs[0].len(), [runs[0][0]; N]);
    let mut done = 1;
    if len < GROUP {
        for (result, run) in results.iter_mut().zip(runs) {
            *result = run[0];
        }
    } else {
        // Seeing the halving below, the compiler would narrow the vectors of the loops before it to match.
        for (result, mut lanes) in results.iter_mut().zip(black_box(fold_groups(runs, combine))) {
            for half in [4, 2, 1] {
                for lane in 0..half {
                    lanes[lane] = combine(lanes[lane], lanes[lane + half]);
                }
            }
            *result = lanes[0];
        }
        done = len - len % GROUP;
    }
    for (result, run) in results.iter_mut().zip(runs) {
        for &value in &run[done..] {
            *result = combine(*result, value);
        }
    }
    results
}

/// Combines the whole groups of each run, of which there is at least one.
#[inline(always)]
fn fold_groups<T: Copy, const N: usize>(runs: [&[T]; N], combine: impl Fn(T, T) -> T + Copy) -> [[T; GROUP]; N] {
    let count = runs[0].len() / GROUP;
    let mut groups: [&[[T; GROUP]]; N] = [&[]; N];
    let mut lanes = [[runs[0][0]; GROUP]; N];
    for stream in 0..N {
        groups[stream] = &runs[stream].as_chunks().0[..count];
        lanes[stream] = groups[stream][0];
    }
    let mut done = 1;
    while count - done >= LANES / GROUP {
        for stream in 0..N {
            // The tree keeps all but one step out of the chain that the next round waits for.
            let next = &groups[stream][done..][..LANES / GROUP];
            lanes[stream] = lanewise(lanes[stream], tree([next[0], next[1], next[2], next[3]], combine), combine);
        }
        done += LANES / GROUP;
    }
    for stream in 0..N {
        for &group in &groups[stream][done..] {
            lanes[stream] = lanewise(lanes[stream], group, combine);
        }
    }
    lanes
}

#[inline(always)]
fn tree<T: Copy, const N: usize>([a, b, c, d]: [[T; N]; 4], combine: impl Fn(T, T) -> T + Copy) -> [T; N] {
    lanewise(lanewise(a, b, combine), lanewise(c, d, combine), combine)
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
    let (count, width) = (rows.len().div_ceil(stride), lanes.len());
    let row = |index: usize| &rows[index * stride..][..width];
    // The streams are far apart, so that each runs on from one row into the next.
    let spacing = count / STREAMS;
    for first in 0..spacing {
        let [a, b, c, d] = [row(first), row(first + spacing), row(first + 2 * spacing), row(first + 3 * spacing)];
        for column in 0..width {
            let value = combine(combine(a[column], b[column]), combine(c[column], d[column]));
            lanes[column] = if first == 0 { value } else { combine(lanes[column], value) };
        }
    }
    for index in spacing * STREAMS..count {
        for (lane, &value) in lanes.iter_mut().zip(row(index)) {
            *lane = if index == 0 { value } else { combine(*lane, value) };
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
