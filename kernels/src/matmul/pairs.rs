//! Tiled products of two bf16 matrices, on processors that add two terms in one instruction.
//!
//! Two neighbouring terms make a word, with the first in its low half. Words are moved as if they were `f32`, so the
//! packing and the tiles are the usual ones, over half the depth. Where the terms lie side by side, as in both operands
//! of a linear layer, memory holds the words already.

use super::blocking::Blocking;
use super::format::{BF16, Real};
use super::matrix::{Matrix, MatrixMut, even_step, ranges};
use super::pack::padded_stride;
use super::serial::{BLOCK_ROWS, Term, block_columns, depth_step};
use super::tile::{Block, Panels, Plus, TILE_ROWS, TileShape};
use crate::memory::OutOfMemory;
use crate::scratch::Scratch;
use crate::simd::{Isa, Paired, Step};

/// Computes a term whose addend is plain, or gives `None` if its operands or the instruction set do not suit.
///
/// That rests only on what all the blocks of a product share, so the rounding does not depend on how it is cut.
pub(super) fn write(
    term: &Term<f32>,
    blocking: Blocking,
    isa: Isa,
    output: &mut MatrixMut<f32>,
) -> Option<Result<(), OutOfMemory>> {
    if !pairs_cheaply(term.left.transposed()) || !pairs_cheaply(term.right) {
        return None;
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(step) = Paired::avx512(isa) {
        // SAFETY: the step is of that instruction set.
        return Some(unsafe { write_by(step, term, blocking, isa, output) });
    }
    #[cfg(test)]
    if let Some(step) = Paired::wide(isa) {
        // SAFETY: as above.
        return Some(unsafe { write_by(step, term, blocking, isa, output) });
    }
    None
}

/// # Safety
/// `step` must be of the instruction set `isa`.
unsafe fn write_by(
    step: impl Step<f32>,
    &Term { alpha, left, right, plus }: &Term<f32>,
    blocking: Blocking,
    isa: Isa,
    output: &mut MatrixMut<f32>,
) -> Result<(), OutOfMemory> {
    let ([height, width], words) = (output.shape(), left.columns() / 2);
    let (word_step, panel_width) = (depth_step(words), TileShape::of::<f32>(isa).columns);
    let column_step = even_step(width, block_columns::<f32>(blocking, isa, words), panel_width);
    let (left_words, right_words) = (as_words(left.transposed()).map(Matrix::transposed), as_words(right));
    let row_step = if left_words.is_some() { height.max(1) } else { even_step(height, BLOCK_ROWS, 8 * TILE_ROWS) };
    let left_room = |lines: usize, len: usize| if left_words.is_some() { 0 } else { lines * padded_stride(len) };
    let mut joined = Scratch::new(left_room(word_step, row_step))?;
    let mut left_buffer = Scratch::new(left_room(row_step, word_step))?;
    let mut right_buffer = Scratch::new(word_step * column_step)?;

    for columns in ranges(width, column_step) {
        for words in ranges(words, word_step) {
            let terms = 2 * words.start..2 * words.end;
            let panels = if let Some(right) = right_words {
                right.block(words.clone(), columns.clone()).as_right(isa, &mut right_buffer)
            } else {
                join(right.block(terms.clone(), columns.clone()), &mut right_buffer, panel_width);
                Panels::packed(isa, &right_buffer, [words.len(), columns.len()])
            };
            for rows in ranges(height, row_step) {
                let block = if let Some(left) = left_words {
                    left.block(rows.clone(), words.clone())
                } else {
                    let stride = padded_stride(rows.len());
                    join(left.block(rows.clone(), terms.clone()).transposed(), &mut joined, stride);
                    Matrix::new(&joined, [words.len(), rows.len()], stride).transposed().as_left(isa, &mut left_buffer)
                };
                let plus = if words.start == 0 { plus.block(rows.clone(), columns.clone()) } else { Plus::Output(1.0) };
                let output = &mut output.block(rows, columns.clone());
                // SAFETY: the panels were made for the step's instruction set.
                unsafe { Block::new(alpha, &block, &panels, &plus, output).multiply(step) };
            }
        }
    }
    Ok(())
}

fn is_pairs_of_rows(matrix: Matrix<f32>) -> bool {
    std::ptr::eq(matrix.format(), &BF16) && matrix.rows().is_multiple_of(2)
}

/// Whether each column's terms lie side by side, and each column starts a whole number of words after the last.
fn has_word_strides(matrix: Matrix<f32>) -> bool {
    matches!(matrix.strides(), [1, across] if across % 2 == 0)
}

/// Whether a matrix whose terms run down its columns becomes words at no more cost than it is widened.
fn pairs_cheaply(matrix: Matrix<f32>) -> bool {
    is_pairs_of_rows(matrix) && (matrix.strides()[1] == 1 || has_word_strides(matrix))
}

/// The words of each two rows, if memory holds them, aligned.
fn as_words(matrix: Matrix<f32>) -> Option<Matrix<f32>> {
    let start = matrix.address::<u16>(0, 0).cast::<f32>();
    let (shape, strides) = ([matrix.rows() / 2, matrix.columns()], [1, matrix.strides()[1] / 2]);
    let lies_so = is_pairs_of_rows(matrix) && has_word_strides(matrix) && cfg!(target_endian = "little");
    // SAFETY: each word is two elements of the matrix and is aligned, and any bits are an `f32`.
    (lies_so && start.is_aligned()).then(|| unsafe { Matrix::from_raw(start.cast(), f32::format(), 0, shape, strides) })
}

/// Writes the words of each two rows as row-major panels of `width` columns. A panel's spare columns keep what they hold.
fn join(source: Matrix<f32>, target: &mut [f32], width: usize) {
    assert!(is_pairs_of_rows(source));
    let (words, step) = (source.rows() / 2, source.strides()[1]);
    for row in 0..words {
        for panel in ranges(source.columns(), width) {
            let [low, high] = [0, 1].map(|half| source.address::<u16>(2 * row + half, panel.start));
            // SAFETY: it is called only with the offsets of the panel's columns, in rows of bf16.
            let word = |at: isize| unsafe { u32::from(*low.offset(at)) | u32::from(*high.offset(at)) << 16 };
            let line = (0..).zip(&mut target[panel.start * words + row * width..][..panel.len()]);
            // Only the loop with a known step is vectorised.
            if step == 1 {
                line.for_each(|(column, place)| *place = f32::from_bits(word(column)));
            } else {
                line.for_each(|(column, place)| *place = f32::from_bits(word(column * step)));
            }
        }
    }
}
