//! All the lines along one axis, shared among the threads.

use crate::{
    abreast::{self, Row, WIDTH},
    line::Line,
    plans::{Plan, Planned, Turns},
    wide::{prefetch, vectorized},
};
use dimwise_kernels::{
    copy::{Axis, copy_strided},
    memory::{OutOfMemory, Scratch},
    parallel::{items_per_task, try_for_each_range},
};
use std::{
    ops::Range,
    slice::{from_raw_parts, from_raw_parts_mut},
};

/// The side of the squares in which a strided copy transposes.
const SIDE: usize = 16;
/// The size of a block of columns, which should stay in the second-level cache beside the rows that it came from.
const BLOCK_BYTES: usize = 128 << 10;

/// How many rows ahead a block of columns is fetched, since the processor does not follow so long a stride.
const ROWS_AHEAD: usize = 32;
/// How much of a row is fetched before a plan, which reads it out of order, starts on the row before.
const BYTES_AHEAD: usize = 8 << 10;
const CACHE_LINE: usize = 64;

/// Planes seen as `(outer, line, inner)`. They are reached through pointers because the source may be the target, and
/// because the columns of different threads interleave.
struct Pass<'a, T> {
    line: &'a Line<T>,
    inner: usize,
    source: [*const T; 2],
    target: [*mut T; 2],
}

// SAFETY: each task reads and writes lines of its own.
unsafe impl<T: Planned> Sync for Pass<'_, T> {}

/// Transforms each line along `axis` of `source`, which has `shape`, into `target`. With no source it works in place.
pub(crate) fn run<T: Planned>(
    line: &Line<T>,
    shape: &[usize],
    axis: usize,
    source: Option<&[&[T]]>,
    target: &mut [&mut [T]],
) -> Result<(), OutOfMemory> {
    let (outer, inner): (usize, usize) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
    let lines = outer.checked_mul(inner).expect("no plane fits so large a shape");
    let fits = |plane: usize, len: usize| lines.checked_mul(len) == Some(plane);
    let targets = [0, 1].map(|part| {
        let plane = target.get_mut(part).map_or(&mut [][..], |plane| plane);
        assert!(fits(plane.len(), line.writes[part]), "an output plane does not fit the shape {shape:?}");
        (plane.as_mut_ptr(), plane.len())
    });
    let source = [0, 1].map(|part| {
        let given = source.map(|source| source.get(part).copied().unwrap_or_default());
        let (start, len) = given.map_or((targets[part].0.cast_const(), targets[part].1), |x| (x.as_ptr(), x.len()));
        assert!(fits(len, line.reads[part]), "an input plane does not fit the shape {shape:?}");
        start
    });
    let pass = Pass { line, inner, source, target: targets.map(|(start, _)| start) };

    let cost = line.len.saturating_mul(line.len.ilog2() as usize + 4);
    if let Plan::Abreast(turns) = &line.plan {
        let blocks = outer * inner.div_ceil(WIDTH);
        return try_for_each_range(blocks, items_per_task(blocks, cost * WIDTH / 2), |blocks| {
            pass.abreast(blocks, turns)
        });
    }
    if inner == 1 {
        return try_for_each_range(outer, items_per_task(outer, cost), |rows| pass.rows(rows));
    }
    let width = (BLOCK_BYTES / (2 * size_of::<T>()) / line.len.max(SIDE) / SIDE * SIDE).max(SIDE).min(inner);
    let blocks = outer * inner.div_ceil(width);
    let per_task = items_per_task(blocks, cost.saturating_mul(width));
    try_for_each_range(blocks, per_task, |blocks| line.isa.scope(|| pass.columns(blocks, width)))
}

impl<T: Planned> Pass<'_, T> {
    fn rows(&self, rows: Range<usize>) -> Result<(), OutOfMemory> {
        let (&Line { reads, writes, .. }, mut worker) = (self.line, self.line.worker()?);
        for row in rows {
            for (plane, len) in self.source.into_iter().zip(reads) {
                let next = plane.wrapping_add((row + 1) * len).cast::<u8>();
                (0..BYTES_AHEAD.min(len * size_of::<T>()))
                    .step_by(CACHE_LINE)
                    .for_each(|byte| prefetch(next.wrapping_add(byte)));
            }
            // SAFETY: `run` checked that the planes hold this row, which no other task has. It is read, and then written.
            unsafe {
                worker.transform([0, 1].map(|i| from_raw_parts(self.source[i].add(row * reads[i]), reads[i])));
                worker.store([0, 1].map(|i| from_raw_parts_mut(self.target[i].add(row * writes[i]), writes[i])));
            }
        }
        Ok(())
    }

    /// Copies out each block of columns, so that its rows are adjacent, transforms it, and copies it back.
    fn abreast(&self, blocks: Range<usize>, turns: &Turns<T>) -> Result<(), OutOfMemory> {
        let (len, inner, scale) = (self.line.len, self.inner, self.line.factors[0][0]);
        // With the parts exchanged on the way in and out, the forward transform is the inverse.
        let order = if self.line.is_inverse { [1, 0] } else { [0, 1] };
        let (source, target) = (order.map(|part| self.source[part]), order.map(|part| self.target[part]));
        let mut staged = Scratch::<T>::new(2 * len * WIDTH)?;
        let rows: &mut [Row<T>] = staged.as_chunks_mut().0.as_chunks_mut().0;
        for block in blocks {
            let (matrix, first) = (block / inner.div_ceil(WIDTH), block % inner.div_ceil(WIDTH) * WIDTH);
            let (start, count) = (matrix * len * inner + first, WIDTH.min(inner - first));
            let (source, target) =
                (source.map(|plane| plane.wrapping_add(start)), target.map(|plane| plane.wrapping_add(start)));
            let rows = &mut *rows;
            vectorized(
                self.line.isa,
                #[inline(always)]
                // SAFETY: `run` checked that the planes hold these columns, which no other task has.
                move || unsafe {
                    // A full block's copies are compiled apart, with a length that is known.
                    if count == WIDTH {
                        gather(source, inner, WIDTH, rows)
                    } else {
                        gather(source, inner, count, rows)
                    }
                    abreast::transform(rows, turns);
                    if count == WIDTH {
                        scatter(rows, scale, target, inner, WIDTH)
                    } else {
                        scatter(rows, scale, target, inner, count)
                    }
                },
            );
        }
        Ok(())
    }

    /// Turns each block of `width` columns into rows, transforms those, and turns them back.
    fn columns(&self, blocks: Range<usize>, width: usize) -> Result<(), OutOfMemory> {
        let (&Line { reads, writes, .. }, inner) = (self.line, self.inner);
        // An odd number of squares, since rows that are a power of two apart evict one another from the cache.
        let pitch = (reads[0].max(writes[0]).div_ceil(SIDE) | 1) * SIDE;
        let mut staged = Scratch::<T>::new(2 * width * pitch)?;
        let (real, imaginary) = staged.split_at_mut(width * pitch);
        let mut worker = self.line.worker()?;
        for block in blocks {
            let (matrix, first) = (block / inner.div_ceil(width), block % inner.div_ceil(width) * width);
            let count = width.min(inner - first);
            let axes = |len| {
                [
                    Axis { len, source: inner as isize, target: 1 },
                    Axis { len: count, source: 1, target: pitch as isize },
                ]
            };
            for (part, rows) in [&mut *real, imaginary].into_iter().enumerate().filter(|&(part, _)| reads[part] > 0) {
                // SAFETY: `run` checked that the plane holds these columns, and `rows` has `width` rows of `pitch`.
                unsafe {
                    let columns = self.source[part].add(matrix * reads[part] * inner + first);
                    copy_strided(size_of::<T>(), &axes(reads[part]), columns.cast(), rows.as_mut_ptr().cast(), 0);
                }
            }
            for (real, imaginary) in real.chunks_mut(pitch).zip(imaginary.chunks_mut(pitch)).take(count) {
                worker.transform([&real[..reads[0]], &imaginary[..reads[1]]]);
                worker.store([&mut real[..writes[0]], &mut imaginary[..writes[1]]]);
            }
            for (part, rows) in [&*real, imaginary].into_iter().enumerate().filter(|&(part, _)| writes[part] > 0) {
                let back = axes(writes[part]).map(|axis| Axis { source: axis.target, target: axis.source, ..axis });
                // SAFETY: as above, and no other task has these columns.
                unsafe {
                    let columns = self.target[part].add(matrix * writes[part] * inner + first);
                    copy_strided(size_of::<T>(), &[back[1], back[0]], rows.as_ptr().cast(), columns.cast(), 0);
                }
            }
        }
        Ok(())
    }
}

/// # Safety
/// Each plane must be valid for reading `count` elements every `stride`, once for each row.
#[inline(always)]
unsafe fn gather<T: Planned>(planes: [*const T; 2], stride: usize, count: usize, rows: &mut [Row<T>]) {
    for (part, plane) in planes.into_iter().enumerate() {
        for (position, row) in rows.iter_mut().enumerate() {
            let ahead = plane.wrapping_add((position + ROWS_AHEAD) * stride);
            prefetch(ahead);
            prefetch(ahead.wrapping_add(WIDTH - 1));
            row[part] = [T::zero(); WIDTH];
            // SAFETY: the caller vouches for it.
            row[part][..count].copy_from_slice(unsafe { from_raw_parts(plane.add(position * stride), count) });
        }
    }
}

/// # Safety
/// As for [`gather`], for writing.
#[inline(always)]
unsafe fn scatter<T: Planned>(rows: &[Row<T>], scale: T, planes: [*mut T; 2], stride: usize, count: usize) {
    for bin in 0..rows.len() {
        let row = &rows[abreast::place_of(bin, rows.len())];
        for part in 0..2 {
            let mut scaled = [T::zero(); WIDTH];
            for lane in 0..WIDTH {
                scaled[lane] = row[part][lane] * scale;
            }
            // SAFETY: the caller vouches for it.
            unsafe { from_raw_parts_mut(planes[part].add(bin * stride), count) }.copy_from_slice(&scaled[..count]);
        }
    }
}
