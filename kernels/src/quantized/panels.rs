//! Products with many rows of activations. Each task expands one panel of the weights at a time, which stays in its
//! second cache, and multiplies by it as by any other matrix.

use std::ops::Range;

use super::{Weights, centred, splat_bits};
use crate::matmul::{Matrix, MatrixMut, Plus, Term, even_step, padded_stride, product_work, ranges};
use crate::memory::OutOfMemory;
use crate::parallel::{items_per_task, try_for_each_range};
use crate::scratch::Scratch;
use crate::simd::{Isa, Simd, Vector, with_simd};

/// The columns of the result that one panel serves: whole tiles on every instruction set.
const PANEL_WIDTH: usize = 64;
/// The most terms of each sum in one panel.
const PANEL_DEPTH: usize = 576;

pub(super) fn linear(
    isa: Isa,
    weights: &Weights,
    inputs: Matrix<f32>,
    output: MatrixMut<f32>,
) -> Result<(), OutOfMemory> {
    multiply(isa, inputs, output, &|terms, columns, buffer| expand(isa, weights, columns, terms, buffer).transposed())
}

pub(super) fn input_gradient(
    isa: Isa,
    weights: &Weights,
    gradient: Matrix<f32>,
    output: MatrixMut<f32>,
) -> Result<(), OutOfMemory> {
    multiply(isa, gradient, output, &|terms, columns, buffer| expand(isa, weights, terms, columns, buffer))
}

/// Writes these rows and columns of a right matrix to a buffer.
type Panel<'a> = dyn Fn(Range<usize>, Range<usize>, &mut [f32]) -> Matrix<'_, f32> + Sync + 'a;

/// Writes `left` times a right matrix, of which `panel` makes a part at a time. Its ranges start at multiples of 64.
pub(crate) fn multiply(isa: Isa, left: Matrix<f32>, output: MatrixMut<f32>, panel: &Panel) -> Result<(), OutOfMemory> {
    let ([height, depth], width) = (left.shape(), output.shape()[1]);
    let depth_step = even_step(depth, PANEL_DEPTH, PANEL_WIDTH);
    let panels_per_task = items_per_task(width.div_ceil(PANEL_WIDTH), product_work(height, depth, PANEL_WIDTH));
    try_for_each_range(width, panels_per_task * PANEL_WIDTH, |task| {
        let mut buffer = Scratch::new(padded_stride(depth_step) * padded_stride(PANEL_WIDTH))?;
        for start in task.clone().step_by(PANEL_WIDTH) {
            let columns = start..task.end.min(start + PANEL_WIDTH);
            // SAFETY: each task has columns of its own.
            let output = &mut unsafe { output.claim(0..height, columns.clone()) };
            for terms in ranges(depth, depth_step) {
                let plus = if terms.start == 0 { Plus::Nothing } else { Plus::Output(1.0) };
                let right = panel(terms.clone(), columns.clone(), &mut buffer);
                Term::new(left.block(0..height, terms), right, plus).write(isa, output)?;
            }
        }
        Ok(())
    })
}

fn expand<'b>(
    isa: Isa,
    weights: &Weights,
    rows: Range<usize>,
    columns: Range<usize>,
    buffer: &'b mut [f32],
) -> Matrix<'b, f32> {
    let (shape, stride) = ([rows.len(), columns.len()], padded_stride(columns.len()));
    let target = &mut MatrixMut::new(buffer, shape, stride);
    if weights.packed {
        with_simd!(isa, |simd| expand_rows::<_, 2>(simd, weights, rows, columns, target));
    } else {
        with_simd!(isa, |simd| expand_rows::<_, 1>(simd, weights, rows, columns, target));
    }
    Matrix::new(buffer, shape, stride)
}

#[inline(always)]
fn expand_rows<S: Simd, const PER_BYTE: usize>(
    simd: S,
    weights: &Weights,
    rows: Range<usize>,
    columns: Range<usize>,
    target: &mut MatrixMut<f32>,
) {
    let (lanes, blocks) = (S::F32::LANES, weights.shape[1].div_ceil(weights.block));
    let crossed = columns.start / weights.block..columns.end.div_ceil(weights.block);
    for (index, row) in rows.enumerate() {
        let (row, target, mut column) = (weights.row::<PER_BYTE>(row, blocks), target.row(index), columns.start);
        for block in crossed.clone() {
            let end = columns.end.min((block + 1) * weights.block);
            let (scale, zero_point) = (S::F32::splat(simd, row.scales[block]), splat_bits(simd, row.zero_point(block)));
            while column < end {
                let target = &mut target[column - columns.start..];
                if column.is_multiple_of(PER_BYTE) && column + PER_BYTE * lanes <= end {
                    let mut values = centred::<S, PER_BYTE>(simd, &row.values[column / PER_BYTE..], zero_point);
                    if let [evens, odds] = values.as_mut_slice() {
                        [*evens, *odds] = evens.interleave(*odds);
                    }
                    for (half, values) in values.into_iter().enumerate() {
                        (values * scale).store(&mut target[half * lanes..]);
                    }
                    column += PER_BYTE * lanes;
                } else {
                    target[0] = row.get(column, block);
                    column += 1;
                }
            }
        }
    }
}
