//! Many rows of rounded activations times a panel. A stretch of it is decoded to bytes once, and stays in the first
//! cache while tiles of rows go by. So one kernel serves every format, and it adds as [`super::single`] does.

use std::hint::black_box;

use super::decode::{MOST_VECTORS, Passes, Step, unrolled, with_coding};
use super::format::{Coding, Format};
use super::layout::{PANEL, UNITS};
use super::rounded::Rounded;
use crate::matmul::MatrixMut;
use crate::simd::{Bits, ByteDot, CACHE_LINE, Products, Vector, prefetch};

/// The steps of a stretch, which are whole blocks. Digits take twice the room, and so have fewer.
const STRETCH: usize = 24;
const STRETCH_OF_DIGITS: usize = 16;
const MOST_TILE_ROWS: usize = 8;

/// A word for each row of a panel.
type Line = [f32; PANEL];
/// A decoded pass has a line for each of its units, and then those of [`Step::pass_scales`].
const SCALE_LINES: usize = 2;
/// The room that [`multiply`] needs.
pub(super) const DECODED_LEN: usize = STRETCH_OF_DIGITS * 2 * (UNITS + SCALE_LINES) * PANEL;

/// The rows of activations in a tile. Their steps lie together: the first of each row, then the second, and so on.
pub(super) const fn tile_rows<D: ByteDot>() -> usize {
    if Bits::<D>::LANES == PANEL { MOST_TILE_ROWS } else { 4 }
}

/// Writes the product of whole tiles of `inputs` and a panel, as far as `output` reaches. The panel must be aligned to
/// four bytes.
pub(super) fn multiply<D: ByteDot>(
    dot: D,
    format: Format,
    panel: &[u8],
    inputs: &[Rounded],
    decoded: &mut [f32],
    output: &mut MatrixMut<f32>,
) {
    let coding = format.coding().expect("the format is quantized");
    let (decoded, block_bytes) = (decoded.as_chunks_mut().0, coding.packed_block_bytes());
    let steps = panel.len() / block_bytes * coding.steps;
    let add = match (coding.passes(D::PRODUCTS), coding.has_min) {
        (Passes::Whole, false) => add_stretch::<D, 1, false, false>,
        (Passes::Whole, true) => add_stretch::<D, 1, false, true>,
        (Passes::Halves, false) => add_stretch::<D, 2, true, false>,
        (Passes::Halves, true) => add_stretch::<D, 2, true, true>,
        (Passes::Digits, _) if const { matches!(D::PRODUCTS, Products::Paired) } => add_stretch::<D, 2, false, false>,
        (Passes::Digits, _) => unreachable!("whole bytes are multiplied at once"),
    };
    let stretch = if coding.passes(D::PRODUCTS) == Passes::Digits { STRETCH_OF_DIGITS } else { STRETCH };
    for (index, blocks) in panel.chunks(stretch / coding.steps * block_bytes).enumerate() {
        let lines = with_coding!(dot, format, |coding| decode(dot, coding, blocks, decoded));
        add(dot, &decoded[..lines], inputs, [index * stretch, steps], blocks, output);
    }
}

/// Gives the number of lines that it wrote.
#[inline(always)]
fn decode<D: ByteDot>(dot: D, coding: Coding, blocks: &[u8], decoded: &mut [Line]) -> usize {
    let (passes, lanes, mut first) = (coding.passes(D::PRODUCTS), Bits::<D>::LANES, 0);
    let pass_lines = passes.units(0).len() + SCALE_LINES;
    assert!(blocks.as_ptr().cast::<u32>().is_aligned());
    for block in blocks.chunks_exact(coding.packed_block_bytes()) {
        for step in 0..coding.steps {
            let lines = &mut decoded[first..][..passes.count() * pass_lines];
            first += lines.len();
            for vector in 0..PANEL / lanes {
                // SAFETY: the block is whole and aligned, and it has this step and this vector.
                let (weights, at) = (unsafe { Step::new(dot, coding, block.as_ptr(), step, vector) }, vector * lanes);
                unrolled!(UNITS, |unit| {
                    for pass in 0..passes.count() {
                        if passes.units(pass).contains(&unit) {
                            let line = &mut lines[pass * pass_lines + unit - passes.units(pass).start];
                            weights.factors(pass, unit).store(&mut line[at..]);
                        }
                    }
                });
                for pass in 0..passes.count() {
                    let [scale, least] = weights.pass_scales(pass);
                    scale.store(&mut lines[(pass + 1) * pass_lines - 2][at..]);
                    least.store(&mut lines[(pass + 1) * pass_lines - 1][at..]);
                }
            }
        }
    }
    first
}

/// Adds to `output` the share of a stretch that starts at the step `first`, of `steps` in a row. The first one writes.
///
/// What follows its `blocks` is fetched meanwhile, a little for each tile.
fn add_stretch<D: ByteDot, const PASSES: usize, const HALVES: bool, const HAS_MIN: bool>(
    dot: D,
    decoded: &[Line],
    inputs: &[Rounded],
    [first, steps]: [usize; 2],
    blocks: &[u8],
    output: &mut MatrixMut<f32>,
) {
    dot.vectorize(
        #[inline(always)]
        || {
            let (rows, units) = (tile_rows::<D>(), if HALVES { UNITS / 2 } else { UNITS });
            let lines_ahead = blocks.len().div_ceil(CACHE_LINE * output.shape()[0].div_ceil(rows));
            for (tile, inputs) in inputs.chunks_exact(steps * rows).enumerate() {
                for line in tile * lines_ahead..(tile + 1) * lines_ahead {
                    prefetch(blocks.as_ptr_range().end.wrapping_add(line * CACHE_LINE));
                }
                let real = rows.min(output.shape()[0] - tile * rows);
                let mut totals = [[0.0; PANEL]; MOST_TILE_ROWS];
                for (row, totals) in totals[..if first == 0 { 0 } else { real }].iter_mut().enumerate() {
                    copy_line(output.row(tile * rows + row), totals);
                }
                // The registers are for the sums, so the totals must stay in memory.
                let totals = black_box(&mut totals);
                let steps = decoded.chunks_exact(PASSES * (units + SCALE_LINES));
                for (lines, inputs) in steps.zip(inputs[first * rows..].chunks_exact(rows)) {
                    for pass in 0..PASSES {
                        let lines = &lines[pass * (units + SCALE_LINES)..][..units + SCALE_LINES];
                        add_pass(dot, lines, inputs, [pass, if HALVES { pass * units } else { 0 }], HAS_MIN, totals);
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
fn add_pass<D: ByteDot>(
    dot: D,
    lines: &[Line],
    inputs: &[Rounded],
    [pass, first_unit]: [usize; 2],
    has_min: bool,
    totals: &mut [Line; MOST_TILE_ROWS],
) {
    let (simd, lanes, vectors) = (dot.simd(), Bits::<D>::LANES, PANEL / Bits::<D>::LANES);
    let (codes, [scales, leasts]) = lines.split_last_chunk().expect("a pass ends with its scales");
    let mut sums = [[Bits::<D>::zero(simd); MOST_VECTORS]; MOST_TILE_ROWS];
    for (sums, input) in sums.iter_mut().zip(inputs) {
        *sums = [Vector::splat(simd, input.starts[pass]); MOST_VECTORS];
    }
    unrolled!(UNITS, |unit| {
        if let Some(line) = codes.get(unit) {
            let mut codes = [Bits::<D>::zero(simd); MOST_VECTORS];
            for (vector, codes) in codes[..vectors].iter_mut().enumerate() {
                *codes = Vector::load(simd, &line[vector * lanes..]);
            }
            for (sums, input) in sums.iter_mut().zip(inputs) {
                let factors = Vector::splat(simd, input.units[first_unit + unit]);
                for vector in 0..vectors {
                    sums[vector] = dot.dot(sums[vector], codes[vector], factors);
                }
            }
        }
    });
    for ((sums, input), totals) in sums.iter().zip(inputs).zip(totals) {
        for (vector, &sums) in sums[..vectors].iter().enumerate() {
            let (at, totals) = (vector * lanes, &mut totals[vector * lanes..]);
            let scale = Bits::<D>::load(simd, &scales[at..]) * Vector::splat(simd, input.scale);
            let mut total = dot.totals(sums).mul_add(scale, Vector::load(simd, totals));
            if has_min {
                total = Bits::<D>::load(simd, &leasts[at..]).mul_add(Vector::splat(simd, input.sums[pass]), total);
            }
            total.store(totals);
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
