//! Weights as floats: expanding a stretch of a panel, and multiplying activations that are not rounded.

use std::ops::Range;
use std::slice::from_raw_parts;

use super::decode::{MOST_VECTORS, Step};
use super::format::{Format, STEP};
use super::layout::{PANEL, UNITS};
use super::single::PREFETCH_BYTES;
use super::tiles::copy_line;
use crate::matmul::MatrixMut;
use crate::simd::{Bits, ByteDot, Simd, Vector, VectorF32, prefetch};

/// The columns that are expanded at a time, which are whole blocks.
pub(super) const STRETCH: usize = 256;
const MOST_TILE_ROWS: usize = 12;

/// The rows of activations that are multiplied together.
pub(super) const fn tile_rows<S: Simd>() -> usize {
    let vectors = PANEL / S::F32::LANES;
    let fit = (S::REGISTERS - vectors - 2) / vectors;
    if fit < MOST_TILE_ROWS { fit } else { MOST_TILE_ROWS }
}

/// Writes each of these columns of a panel to every `stride`th place of `target`. They must be whole steps if it is
/// quantized, and it must be aligned to four bytes.
pub(super) fn expand<D: ByteDot>(
    dot: D,
    format: Format,
    panel: &[u8],
    columns: Range<usize>,
    target: &mut [f32],
    stride: usize,
) {
    let (simd, lanes) = (dot.simd(), Bits::<D>::LANES);
    assert!(panel.as_ptr().cast::<u32>().is_aligned());
    dot.vectorize(
        #[inline(always)]
        || {
            let Some(coding) = format.coding() else {
                let all = panel[format.panel_bytes(columns.start)..format.panel_bytes(columns.end)]
                    .chunks_exact(format.panel_bytes(1));
                for (column, target) in all.zip(target.chunks_mut(stride)) {
                    for at in (0..PANEL).step_by(lanes) {
                        // SAFETY: the column is aligned, and has a float of this format for each row.
                        unsafe { widened::<D::Simd>(simd, format, column.as_ptr(), at) }.store(&mut target[at..]);
                    }
                }
                return;
            };
            for (step, target) in (columns.start / STEP..columns.end / STEP).zip(target.chunks_mut(STEP * stride)) {
                let block = &panel[step / coding.steps * coding.packed_block_bytes()..][..coding.packed_block_bytes()];
                for vector in 0..PANEL / lanes {
                    // SAFETY: the block is whole and aligned, and it has this vector and this step.
                    let weights = unsafe { Step::new(dot, coding, block.as_ptr(), step % coding.steps, vector) };
                    for unit in 0..UNITS {
                        let group = unit * coding.groups / UNITS;
                        let (scale, least) = (weights.scale(group), weights.least(group));
                        for (column, value) in weights.values(unit).into_iter().enumerate() {
                            // The product is exact, so it makes no difference whether the addition is fused.
                            let weight = if coding.has_min { value.mul_add(scale, least) } else { value * scale };
                            weight.store(&mut target[(4 * unit + column) * stride + vector * lanes..]);
                        }
                    }
                }
            }
        },
    );
}

/// # Safety
/// A vector of floats of this format must start `at` floats after `floats`, which is aligned.
#[inline(always)]
unsafe fn widened<S: Simd>(simd: S, format: Format, floats: *const u8, at: usize) -> S::F32 {
    // SAFETY: the caller vouches for it.
    unsafe {
        match format {
            Format::F16 => VectorF32::load_f16(simd, from_raw_parts(floats.add(2 * at).cast(), S::F32::LANES)),
            Format::BF16 => VectorF32::load_bf16(simd, from_raw_parts(floats.add(2 * at).cast(), S::F32::LANES)),
            _ => Vector::read(simd, floats.add(4 * at).cast()),
        }
    }
}

/// One row of activations times a panel of floats, which must be aligned to four bytes.
#[inline(always)]
pub(super) fn multiply_row<S: Simd>(simd: S, format: Format, panel: &[u8], inputs: &[f32]) -> [f32; PANEL] {
    /// Sums that do not wait for each other.
    const CHAINS: usize = 4;
    let (lanes, column_bytes) = (S::F32::LANES, format.panel_bytes(1));
    assert!(panel.as_ptr().cast::<u32>().is_aligned() && panel.len() == inputs.len() * column_bytes);
    let mut sums = [[S::F32::zero(simd); MOST_VECTORS]; CHAINS];
    let (whole, rest) = inputs.as_chunks::<CHAINS>();
    for (index, inputs) in whole.iter().enumerate() {
        for (chain, (sums, &input)) in sums.iter_mut().zip(inputs).enumerate() {
            let column = panel.as_ptr().wrapping_add((index * CHAINS + chain) * column_bytes);
            prefetch(column.wrapping_add(PREFETCH_BYTES));
            for (vector, sum) in sums[..PANEL / lanes].iter_mut().enumerate() {
                // SAFETY: the panel has a column for each input.
                *sum =
                    unsafe { widened(simd, format, column, vector * lanes) }.mul_add(Vector::splat(simd, input), *sum);
            }
        }
    }
    let mut output = [0.0; PANEL];
    for vector in 0..PANEL / lanes {
        let mut total = (sums[0][vector] + sums[1][vector]) + (sums[2][vector] + sums[3][vector]);
        for (column, &input) in (whole.len() * CHAINS..).zip(rest) {
            // SAFETY: as above.
            let weights = unsafe { widened(simd, format, panel.as_ptr(), column * PANEL + vector * lanes) };
            total = weights.mul_add(Vector::splat(simd, input), total);
        }
        total.store(&mut output[vector * lanes..]);
    }
    output
}

/// Adds to `output` the share of the expanded columns from `first` on. Each row of `inputs` is `stride` long. The first
/// stretch writes.
#[inline(always)]
pub(super) fn add_stretch<S: Simd>(
    simd: S,
    expanded: &[[f32; PANEL]],
    inputs: &[f32],
    [first, stride]: [usize; 2],
    output: &mut MatrixMut<f32>,
) {
    let (lanes, count) = (S::F32::LANES, output.shape()[0]);
    for top in (0..count).step_by(tile_rows::<S>()) {
        // A tile that hangs over the edge repeats the last row.
        let mut rows = [inputs.as_ptr(); MOST_TILE_ROWS];
        for (index, row) in rows[..tile_rows::<S>()].iter_mut().enumerate() {
            *row = inputs[(top + index).min(count - 1) * stride + first..][..expanded.len()].as_ptr();
        }
        let mut sums = [[S::F32::zero(simd); MOST_VECTORS]; MOST_TILE_ROWS];
        for (column, weights) in expanded.iter().enumerate() {
            for (sums, row) in sums[..tile_rows::<S>()].iter_mut().zip(rows) {
                // SAFETY: each row has an input for each expanded column.
                let input = Vector::splat(simd, unsafe { *row.add(column) });
                for (vector, sum) in sums[..PANEL / lanes].iter_mut().enumerate() {
                    *sum = S::F32::load(simd, &weights[vector * lanes..]).mul_add(input, *sum);
                }
            }
        }
        for (row, sums) in (top..).zip(&sums[..tile_rows::<S>()]) {
            if row < count {
                let mut totals = [0.0; PANEL];
                if first > 0 {
                    copy_line(output.row(row), &mut totals);
                }
                for (sum, totals) in sums.iter().zip(totals.chunks_exact_mut(lanes)) {
                    (*sum + Vector::load(simd, totals)).store(totals);
                }
                copy_line(&totals, output.row(row));
            }
        }
    }
}
