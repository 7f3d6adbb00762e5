//! Sharing a product out among the threads. Each sum is one task's, so it does not depend on their number.

use std::ops::Range;

use super::format::{Coding, Format, STEP};
use super::layout::PANEL;
use super::rounded::{Rounded, round_row};
use super::tiles::copy_line;
use super::{Packed, exact, single, tiles};
use crate::matmul::{MatrixMut, even_step, ranges};
use crate::memory::OutOfMemory;
use crate::parallel::{chunks, for_each_chunk, for_each_range, items_per_task, thread_count, try_for_each};
use crate::scratch::Scratch;
use crate::simd::{ByteDot, Isa, with_simd};

/// With more rows of activations, it is cheaper to decode each code once for all of them.
const MOST_SINGLE_ROWS: usize = 3;
/// The bytes of activations that one task keeps in its second cache, and the least rows that make up for decoding.
const TASK_INPUT_BYTES: usize = 256 << 10;
const FEWEST_TASK_ROWS: usize = 128;
/// Few enough that each task streams a long run of memory.
const TASKS_PER_THREAD: usize = 4;
/// Multiply-adds that take about as long as one unit of the work that [`items_per_task`] counts.
const PRODUCTS_PER_UNIT: usize = 2;

/// Multiplies by quantized weights, and rounds the activations for that if it pays.
pub(super) fn quickest<D: ByteDot>(
    dot: D,
    isa: Isa,
    weights: &Packed,
    coding: Coding,
    inputs: &[f32],
    output: MatrixMut<f32>,
) -> Result<(), OutOfMemory> {
    if const { D::PAYS } { rounded(dot, weights, coding, inputs, output) } else { exact(isa, weights, inputs, output) }
}

fn rounded<D: ByteDot>(
    dot: D,
    weights: &Packed,
    coding: Coding,
    inputs: &[f32],
    output: MatrixMut<f32>,
) -> Result<(), OutOfMemory> {
    let (columns, count) = (weights.shape[1], output.shape()[0]);
    let (steps, tile) = (columns / STEP, if count <= MOST_SINGLE_ROWS { 1 } else { tiles::tile_rows::<D>() });
    let mut room = Scratch::<f32>::new(count.next_multiple_of(tile) * steps * size_of::<Rounded>() / 4)?;
    let all: &mut [Rounded] = bytemuck::cast_slice_mut(&mut room);
    let per_task = items_per_task(count.div_ceil(tile), tile * columns) * tile;
    // The last tile's spare rows keep whatever they hold. Their sums are never stored.
    for_each_chunk(chunks(all, per_task * steps), |task, part| {
        for (row, inputs) in inputs[task * per_task * columns..].chunks(columns).take(per_task).enumerate() {
            let target = &mut part[row / tile * tile * steps + row % tile..];
            dot.vectorize(
                #[inline(always)]
                || round_row(dot, coding, inputs, target, tile),
            );
        }
    });
    let all = &*all;
    if tile == 1 {
        row_by_row(weights, output, &|panel, row| {
            single::multiply(dot, weights.format, panel, &all[row * steps..][..steps])
        });
        return Ok(());
    }
    let row_bytes = steps * size_of::<Rounded>();
    in_blocks(weights, output, [tile, row_bytes, tiles::DECODED_LEN], &|panel, rows, decoded, output| {
        let inputs = &all[rows.start * steps..rows.end.next_multiple_of(tile) * steps];
        tiles::multiply(dot, weights.format, panel, inputs, decoded, output);
    })
}

/// Multiplies the activations as they are.
pub(super) fn exact(isa: Isa, weights: &Packed, inputs: &[f32], output: MatrixMut<f32>) -> Result<(), OutOfMemory> {
    let (format, columns) = (weights.format, weights.shape[1]);
    if format.coding().is_none() && output.shape()[0] <= MOST_SINGLE_ROWS {
        row_by_row(weights, output, &|panel, row| {
            let inputs = &inputs[row * columns..][..columns];
            match format {
                Format::F16 => with_simd!(isa, |simd| exact::multiply_row(simd, Format::F16, panel, inputs)),
                Format::BF16 => with_simd!(isa, |simd| exact::multiply_row(simd, Format::BF16, panel, inputs)),
                _ => with_simd!(isa, |simd| exact::multiply_row(simd, Format::F32, panel, inputs)),
            }
        });
        return Ok(());
    }
    // It is whole tiles on every instruction set.
    const TILE: usize = 12;
    in_blocks(weights, output, [TILE, 4 * columns, exact::STRETCH * PANEL], &|panel, rows, room, output| {
        for stretch in ranges(columns, exact::STRETCH) {
            let expanded = if format == Format::F32 {
                &bytemuck::cast_slice(panel)[stretch.clone()]
            } else {
                weights.expand(isa, panel, stretch.clone(), room, PANEL);
                &room.as_chunks().0[..stretch.len()]
            };
            let inputs = &inputs[rows.start * columns..];
            with_simd!(isa, |simd| exact::add_stretch(simd, expanded, inputs, [stretch.start, columns], output));
        }
    })
}

/// The product of a panel and the row of activations at this place.
type RowKernel<'a> = dyn Fn(&[u8], usize) -> [f32; PANEL] + Sync + 'a;

fn row_by_row(weights: &Packed, output: MatrixMut<f32>, multiply: &RowKernel) {
    let (panels, count) = (weights.panels(), output.shape()[0]);
    let per_task = items_per_task(panels, count * PANEL * weights.shape[1] / PRODUCTS_PER_UNIT)
        .max(panels.div_ceil(TASKS_PER_THREAD * thread_count()));
    for_each_range(panels, per_task, |task| {
        for panel in task {
            // SAFETY: each task has columns of its own.
            let output = &mut unsafe { output.claim(0..count, weights.rows_of(panel)) };
            (0..count).for_each(|row| copy_line(&multiply(weights.panel(panel), row), output.row(row)));
        }
    });
}

/// Writes the product of a panel and these rows of activations, with room to work in.
type BlockKernel<'a> = dyn Fn(&[u8], Range<usize>, &mut [f32], &mut MatrixMut<f32>) + Sync + 'a;

/// A task takes whole tiles of rows of activations, each row of `row_bytes`, through some of the panels.
fn in_blocks(
    weights: &Packed,
    output: MatrixMut<f32>,
    [tile, row_bytes, room]: [usize; 3],
    multiply: &BlockKernel,
) -> Result<(), OutOfMemory> {
    let (panels, count) = (weights.panels(), output.shape()[0]);
    let height = even_step(count, (TASK_INPUT_BYTES / row_bytes).max(FEWEST_TASK_ROWS).next_multiple_of(tile), tile);
    let parts = (2 * TASKS_PER_THREAD * thread_count()).div_ceil(count.div_ceil(height));
    let width = items_per_task(panels, height * weights.shape[1]).max(panels.div_ceil(parts));
    let across = panels.div_ceil(width);
    try_for_each(count.div_ceil(height) * across, |task| {
        let (top, first, mut room) = (task / across * height, task % across * width, Scratch::new(room)?);
        let rows = top..count.min(top + height);
        for panel in first..panels.min(first + width) {
            // SAFETY: each task has a block of its own.
            let output = &mut unsafe { output.claim(rows.clone(), weights.rows_of(panel)) };
            multiply(weights.panel(panel), rows.clone(), &mut room, output);
        }
        Ok(())
    })
}
