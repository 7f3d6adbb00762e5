//! Many rows of rounded activations times a panel. A stretch of it is decoded to bytes once, and stays in the first
//! cache while tiles of rows go by. So one kernel serves every format, and it adds as [`super::single`] does.

use super::decode::{MOST_VECTORS, Passes, Rows};
use super::format::Coding;
use super::layout::{PANEL, UNITS};
use super::rounded::Rounded;
use super::single::PREFETCH_BYTES;
use crate::matmul::MatrixMut;
use crate::simd::{Bits, ByteDot, CACHE_LINE, Simd, Vector, prefetch};

/// The steps of a stretch, which are whole blocks.
const STRETCH: usize = 24;
const MOST_TILE_ROWS: usize = 8;

/// A word for each row of a panel.
type Line = [f32; PANEL];
/// A decoded pass has a line for each of its units, and then those of [`super::decode::Step::pass_scales`].
const SCALE_LINES: usize = 2;
/// The room that [`multiply`] needs.
pub(super) const DECODED_LEN: usize = STRETCH * 2 * (UNITS + SCALE_LINES) * PANEL;

/// The rows of activations in a tile. Their steps lie together: the first of each row, then the second, and so on.
pub(super) const fn tile_rows<D: ByteDot>() -> usize {
    if Bits::<D>::LANES == PANEL {
        MOST_TILE_ROWS
    } else if D::Simd::REGISTERS > 16 {
        4
    } else {
        3
    }
}

/// Writes the product of whole tiles of `inputs` and a panel, as far as `output` reaches. The panel must be aligned to
/// four bytes.
pub(super) fn multiply<D: ByteDot>(
    dot: D,
    coding: Coding,
    panel: &[u8],
    inputs: &[Rounded],
    decoded: &mut [f32],
    output: &mut MatrixMut<f32>,
) {
    let (decoded, block_bytes) = (decoded.as_chunks_mut().0, coding.packed_block_bytes());
    let steps = panel.len() / block_bytes * coding.steps;
    let add = match coding.passes(D::PRODUCTS) {
        Passes::Whole => add_stretch::<D, 1, false>,
        Passes::Halves => add_stretch::<D, 2, true>,
        Passes::Digits => add_stretch::<D, 2, false>,
    };
    for (index, blocks) in panel.chunks(STRETCH / coding.steps * block_bytes).enumerate() {
        let lines = dot.vectorize(
            #[inline(always)]
            || decode(dot, coding, blocks, decoded),
        );
        add(dot, coding.has_min, &decoded[..lines], inputs, [index * STRETCH, steps], output);
    }
}

/// Gives the number of lines that it wrote.
#[inline(always)]
fn decode<D: ByteDot>(dot: D, coding: Coding, blocks: &[u8], decoded: &mut [Line]) -> usize {
    let (passes, lanes, mut first) = (coding.passes(D::PRODUCTS), Bits::<D>::LANES, 0);
    assert!(blocks.as_ptr().cast::<u32>().is_aligned());
    for block in blocks.chunks_exact(coding.packed_block_bytes()) {
        for line in (0..block.len()).step_by(CACHE_LINE) {
            prefetch(block.as_ptr().wrapping_add(line + 2 * PREFETCH_BYTES));
        }
        for step in 0..coding.steps {
            for pass in 0..passes.count() {
                let lines = &mut decoded[first..][..passes.units(pass).len() + SCALE_LINES];
                for vector in 0..PANEL / lanes {
                    // SAFETY: the block is whole and aligned, and it has this vector and this step.
                    let weights = unsafe { Rows::new(dot, coding, block.as_ptr(), vector).step(step) };
                    let (codes, scales) = lines.split_at_mut(passes.units(pass).len());
                    for (line, unit) in codes.iter_mut().zip(passes.units(pass)) {
                        weights.factors(pass, unit).store(&mut line[vector * lanes..]);
                    }
                    for (line, scale) in scales.iter_mut().zip(weights.pass_scales(pass)) {
                        scale.store(&mut line[vector * lanes..]);
                    }
                }
                first += lines.len();
            }
        }
    }
    first
}

/// Adds to `output` the share of a stretch that starts at the step `first`, of `steps` in a row. The first one writes.
fn add_stretch<D: ByteDot, const PASSES: usize, const HALVES: bool>(
    dot: D,
    has_min: bool,
    decoded: &[Line],
    inputs: &[Rounded],
    [first, steps]: [usize; 2],
    output: &mut MatrixMut<f32>,
) {
    let (simd, lanes, rows) = (dot.simd(), Bits::<D>::LANES, tile_rows::<D>());
    dot.vectorize(
        #[inline(always)]
        || {
            for (tile, inputs) in inputs.chunks_exact(steps * rows).enumerate() {
                let real = rows.min(output.shape()[0] - tile * rows);
                let mut totals = [[0.0; PANEL]; MOST_TILE_ROWS];
                for (row, totals) in totals[..if first == 0 { 0 } else { real }].iter_mut().enumerate() {
                    copy_line(output.row(tile * rows + row), totals);
                }
                let units = if HALVES { UNITS / 2 } else { UNITS };
                let steps = decoded.chunks_exact(PASSES * (units + SCALE_LINES));
                for (lines, inputs) in steps.zip(inputs[first * tile_rows::<D>()..].chunks_exact(tile_rows::<D>())) {
                    for (pass, lines) in lines.chunks_exact(units + SCALE_LINES).enumerate() {
                        let sums = sums_of(dot, &lines[..units], inputs, pass, if HALVES { pass * units } else { 0 });
                        for row in 0..tile_rows::<D>() {
                            for (vector, at) in (0..PANEL).step_by(lanes).enumerate() {
                                let scale = Bits::<D>::load(simd, &lines[units][at..]);
                                let scale = scale * Vector::splat(simd, inputs[row].scale);
                                let total = Vector::load(simd, &totals[row][at..]);
                                dot.totals(sums[row][vector]).mul_add(scale, total).store(&mut totals[row][at..]);
                            }
                        }
                        if has_min {
                            add_least::<D>(simd, &lines[units + 1], inputs, pass, &mut totals);
                        }
                    }
                }
                for (row, totals) in totals[..real].iter().enumerate() {
                    copy_line(totals, output.row(tile * rows + row));
                }
            }
        },
    );
}

#[inline(always)]
fn sums_of<D: ByteDot>(
    dot: D,
    codes: &[Line],
    inputs: &[Rounded],
    pass: usize,
    first_unit: usize,
) -> [[Bits<D>; MOST_VECTORS]; MOST_TILE_ROWS] {
    let (simd, lanes) = (dot.simd(), Bits::<D>::LANES);
    let mut sums = [[Vector::zero(simd); MOST_VECTORS]; MOST_TILE_ROWS];
    for row in 0..tile_rows::<D>() {
        sums[row] = [Vector::splat(simd, inputs[row].starts[pass]); MOST_VECTORS];
    }
    for (unit, line) in codes.iter().enumerate() {
        for row in 0..tile_rows::<D>() {
            let factors = Vector::splat(simd, inputs[row].units[first_unit + unit]);
            for (vector, sums) in sums[row][..PANEL / lanes].iter_mut().enumerate() {
                *sums = dot.dot(*sums, Vector::load(simd, &line[vector * lanes..]), factors);
            }
        }
    }
    sums
}

#[inline(always)]
fn add_least<D: ByteDot>(simd: D::Simd, least: &Line, inputs: &[Rounded], pass: usize, totals: &mut [Line]) {
    for row in 0..tile_rows::<D>() {
        for at in (0..PANEL).step_by(Bits::<D>::LANES) {
            let (sum, total) = (Vector::splat(simd, inputs[row].sums[pass]), Vector::load(simd, &totals[row][at..]));
            Bits::<D>::load(simd, &least[at..]).mul_add(sum, total).store(&mut totals[row][at..]);
        }
    }
}

/// Copies as much as both have.
#[inline(always)]
pub(super) fn copy_line(source: &[f32], target: &mut [f32]) {
    if let (Some(source), Some(target)) = (source.first_chunk::<PANEL>(), target.first_chunk_mut::<PANEL>()) {
        *target = *source;
    } else {
        let len = source.len().min(target.len());
        target[..len].copy_from_slice(&source[..len]);
    }
}
