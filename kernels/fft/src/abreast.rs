//! Complex transforms of neighbouring columns side by side, one in each lane of a vector.
//!
//! rustfft takes contiguous, interleaved lines, and turning columns into those costs more than transforming them. Here
//! nothing is shuffled. It serves lengths that are a power of two, by decimation in frequency with radix 4.

use crate::{
    plans::{Planned, Turns},
    wide::{LANES, lanes},
};

/// How many columns go at once: a cache line of f32.
pub(crate) const WIDTH: usize = 2 * LANES;
/// The most rows that are finished together, within the first-level cache.
const MOST_LEAF_ROWS: usize = 128;

/// The real and the imaginary parts of one row of a block.
pub(crate) type Row<T> = [[T; WIDTH]; 2];
type Vector<T> = [[T; LANES]; 2];

/// Whether columns of this length, of which `count` lie side by side, are best transformed here.
pub(crate) fn suits(len: usize, count: usize) -> bool {
    len.is_power_of_two() && (2..=1 << 14).contains(&len) && count >= WIDTH / 4
}

/// Which row holds `bin` after [`transform`].
#[inline(always)]
pub(crate) fn place_of(bin: usize, len: usize) -> usize {
    bin.reverse_bits() >> (usize::BITS - len.trailing_zeros())
}

/// The forward transform of each column, in place.
#[inline(always)]
pub(crate) fn transform<T: Planned>(rows: &mut [Row<T>], turns: &Turns<T>) {
    let (whole, mut leaf) = (rows.len(), rows.len());
    while leaf > MOST_LEAF_ROWS {
        leaf /= 4;
    }
    // Depth first: each leaf is preceded by the longer stages that start where it does.
    for start in (0..whole).step_by(leaf) {
        let mut len = whole;
        while len > 4 {
            if start.is_multiple_of(len) {
                for part in rows[start..][..len.max(leaf)].chunks_exact_mut(len) {
                    quarter(part, Some(turns), whole / len);
                }
            }
            len /= 4;
        }
        if len == 4 {
            for part in rows[start..][..leaf].as_chunks_mut::<4>().0 {
                quarter(part, None, 0);
            }
        } else {
            for [a, b] in rows[start..][..leaf].as_chunks_mut().0 {
                for half in [0, LANES] {
                    let [sum, difference] = butterfly(load(a, half), load(b, half));
                    store(sum, a, half);
                    store(difference, b, half);
                }
            }
        }
    }
}

/// Leaves four transforms of a quarter of the length to be done. Their turns lie `stride` apart in the table.
///
/// Four rows need no turns, and are then done.
#[inline(always)]
fn quarter<T: Planned>(rows: &mut [Row<T>], turns: Option<&Turns<T>>, stride: usize) {
    let len = rows.len() / 4;
    let (front, back) = rows.split_at_mut(2 * len);
    let ((a, b), (c, d)) = (front.split_at_mut(len), back.split_at_mut(len));
    for (position, (((a, b), c), d)) in a.iter_mut().zip(b).zip(c).zip(d).enumerate() {
        let step = position * stride;
        let (once, twice, thrice) = match turns {
            Some(turns) => (Some(turns.at(step)), Some(turns.at(2 * step)), Some(turns.at(3 * step))),
            None => (None, None, None),
        };
        for half in [0, LANES] {
            let [even_sum, even_gap] = butterfly(load(a, half), load(c, half));
            let [odd_sum, [gap_real, gap_imaginary]] = butterfly(load(b, half), load(d, half));
            let [first, second] = butterfly(even_sum, odd_sum);
            store(first, a, half);
            store(turned(second, twice), b, half);
            // The odd gap is turned by `-i` for the third result, and by `i` for the fourth.
            let [plus, minus] = butterfly(even_gap, [gap_imaginary, gap_real]);
            store(turned([plus[0], minus[1]], once), c, half);
            store(turned([minus[0], plus[1]], thrice), d, half);
        }
    }
}

#[inline(always)]
fn load<T: Planned>(row: &Row<T>, start: usize) -> Vector<T> {
    [*lanes(&row[0], start), *lanes(&row[1], start)]
}

#[inline(always)]
fn store<T: Planned>(vector: Vector<T>, row: &mut Row<T>, start: usize) {
    row[0][start..start + LANES].copy_from_slice(&vector[0]);
    row[1][start..start + LANES].copy_from_slice(&vector[1]);
}

/// The sum and the difference.
#[inline(always)]
fn butterfly<T: Planned>(mut a: Vector<T>, mut b: Vector<T>) -> [Vector<T>; 2] {
    for (a, b) in a.as_flattened_mut().iter_mut().zip(b.as_flattened_mut()) {
        (*a, *b) = (*a + *b, *a - *b);
    }
    [a, b]
}

#[inline(always)]
fn turned<T: Planned>([mut real, mut imaginary]: Vector<T>, turn: Option<[T; 2]>) -> Vector<T> {
    let Some([cos, sin]) = turn else { return [real, imaginary] };
    for (x, y) in real.iter_mut().zip(&mut imaginary) {
        (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
    }
    [real, imaginary]
}
