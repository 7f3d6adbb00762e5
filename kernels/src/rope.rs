//! Rotary position embedding.

use crate::parallel::{chunks, for_each_chunk, items_per_task};
use crate::simd::with_simd;
use crate::{Float, Isa};

/// Rows along three axes, whose leading pairs of features turn by the angles of their position.
#[derive(Clone, Copy, Debug)]
pub struct Rope<'a, T> {
    /// What holds the rows. Each is `width` consecutive elements.
    pub data: &'a [T],
    /// Where the first row starts.
    pub offset: usize,
    /// The size and the stride of each axis, outermost first.
    pub axes: [(usize, isize); 3],
    /// Which of them the positions run along.
    pub position: usize,
    /// The features in a row, which must not be zero. Those after the pairs are copied.
    pub width: usize,
    /// The cosines and the sines, each `(positions, pairs)`.
    pub tables: [&'a [T]; 2],
    /// Whether neighbours form a pair. If not, each feature of the first half has its like in the second.
    pub interleaved: bool,
    /// Whether to turn the other way.
    pub backwards: bool,
}

/// A type that rows are turned in.
pub trait Turn: Float {
    /// Writes the turned rows, one after another.
    ///
    /// ```
    /// use dimwise_kernels::rope::{Rope, Turn};
    ///
    /// let (data, axes, tables) = (&[1.0, 2.0, 3.0], [(1, 0); 3], [&[0.0][..], &[1.0]]);
    /// let rope = Rope { data, offset: 0, axes, position: 0, width: 3, tables, interleaved: true, backwards: false };
    /// let mut output = [0.0; 3];
    /// f32::turn(&rope, &mut output);
    /// assert_eq!(output, [-2.0, 1.0, 3.0]);
    /// ```
    ///
    /// # Panics
    /// If a row reaches outside the data, or a slice has the wrong length.
    fn turn(rope: &Rope<Self>, output: &mut [Self]);
}

macro_rules! turn {
    ($($type:ty),*) => {$(
        impl Turn for $type {
            #[inline(never)]
            fn turn(rope: &Rope<Self>, output: &mut [Self]) {
                turn(rope, output);
            }
        }
    )*};
}
turn!(f32, f64);

fn turn<T: Float>(rope: &Rope<T>, output: &mut [T]) {
    let (isa, sizes) = (Isa::current(), rope.axes.map(|(size, _)| size));
    crate::matmul::assert_len("output", output.len(), &[sizes[0], sizes[1], sizes[2], rope.width]);
    if output.is_empty() {
        return;
    }
    let pairs = rope.tables[0].len() / sizes[rope.position];
    for table in rope.tables {
        crate::matmul::assert_len("table", table.len(), &[sizes[rope.position], pairs]);
    }
    let per_task = items_per_task(output.len() / rope.width, rope.width);
    for_each_chunk(chunks(output, per_task * rope.width), |task, part| {
        let first = task * per_task;
        let mut at = [first / sizes[2] / sizes[1], first / sizes[2] % sizes[1], first % sizes[2]];
        with_simd!(isa, |simd| {
            for target in part.chunks_exact_mut(rope.width) {
                turn_row(rope, at, pairs, target);
                for (index, size) in at.iter_mut().zip(sizes).rev() {
                    *index = if *index + 1 < size { *index + 1 } else { 0 };
                    if *index > 0 {
                        break;
                    }
                }
            }
        });
    });
}

#[inline(always)]
fn turn_row<T: Float>(rope: &Rope<T>, at: [usize; 3], pairs: usize, target: &mut [T]) {
    let mut start = rope.offset;
    for (index, (_, stride)) in at.into_iter().zip(rope.axes) {
        start = start.wrapping_add_signed(stride.wrapping_mul(index as isize));
    }
    let (source, rest) = rope.data[start..][..rope.width].split_at(2 * pairs);
    let (target, unturned) = target.split_at_mut(2 * pairs);
    if !rest.is_empty() {
        unturned.copy_from_slice(rest);
    }
    let row = at[rope.position] * pairs;
    let angles = rope.tables[0][row..][..pairs].iter().zip(&rope.tables[1][row..][..pairs]);
    let sign = if rope.backwards { -T::ONE } else { T::ONE };
    if rope.interleaved {
        for ((target, &pair), (&cos, &sin)) in target.as_chunks_mut().0.iter_mut().zip(source.as_chunks().0).zip(angles)
        {
            *target = turned(pair, cos, sin * sign);
        }
    } else {
        let ((firsts, seconds), (lows, highs)) = (source.split_at(pairs), target.split_at_mut(pairs));
        let sides = lows.iter_mut().zip(highs).zip(firsts.iter().zip(seconds));
        for (((low, high), (&first, &second)), (&cos, &sin)) in sides.zip(angles) {
            [*low, *high] = turned([first, second], cos, sin * sign);
        }
    }
}

#[inline(always)]
fn turned<T: Float>([first, second]: [T; 2], cos: T, sin: T) -> [T; 2] {
    [first * cos - second * sin, second * cos + first * sin]
}
