//! Products of `f32` activations with a matrix of 8-bit or 4-bit values, which is never expanded as a whole.
//!
//! `streams` serves a few rows of activations straight from the bytes. `panels` serves many, by expanding a
//! cache-sized part at a time for the ordinary kernels. Sums are in `f32`, and do not depend on the number of threads.

mod panels;
mod streams;
#[cfg(test)]
mod tests;

pub(crate) use panels::multiply as multiply_by_panels;

use crate::matmul::{Matrix, MatrixMut, assert_len};
use crate::memory::OutOfMemory;
use crate::simd::{Isa, Simd, Vector, VectorF32};

/// A row-major matrix whose elements stand for `(value - zero point) * scale`.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    /// The rows and the columns, of which neither is zero.
    pub shape: [usize; 2],
    /// Whether a byte holds two values, the first in its low half. Each row starts on a new byte.
    pub packed: bool,
    /// How many neighbours in a row share a scale. A row's last block may be shorter.
    pub block: usize,
    /// The values.
    pub values: &'a [u8],
    /// One for each block. Where a row is one block, there may instead be one for all rows.
    pub scales: &'a [f32],
    /// One for each scale. Without them, zero is 8 if the values are packed and 128 otherwise.
    pub zero_points: Option<&'a [u8]>,
}

impl<'a> Weights<'a> {
    /// Writes `inputs · selfᵀ` to `output`. Both are row-major.
    ///
    /// ```
    /// use dimwise_kernels::quantized::Weights;
    ///
    /// let weights =
    ///     Weights { shape: [1, 2], packed: true, block: 2, values: &[0x6a], scales: &[0.5], zero_points: None };
    /// let mut output = [0.0];
    /// weights.linear(&[10.0, 1.0], &mut output)?;
    /// assert_eq!(output, [9.0]);
    /// # Ok::<(), dimwise_kernels::memory::OutOfMemory>(())
    /// ```
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// If a slice has the wrong length.
    #[inline(never)]
    pub fn linear(&self, inputs: &[f32], output: &mut [f32]) -> Result<(), OutOfMemory> {
        let [rows, columns] = self.shape;
        let (isa, count) = (Isa::current(), self.checked_count(inputs, output));
        if streams::suits(isa, self, count) {
            streams::linear(isa, self, inputs, MatrixMut::new(output, [count, rows], rows))?;
            // A block's sum may have overflowed before its scale was applied. Panels scale the weights first.
            if output.iter().fold(true, |finite, sum| finite & sum.is_finite()) {
                return Ok(());
            }
        }
        panels::linear(
            isa,
            self,
            Matrix::new(inputs, [count, columns], columns),
            MatrixMut::new(output, [count, rows], rows),
        )
    }

    /// Writes `gradient · self`, the gradient of the inputs of [`Weights::linear`], to `output`.
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// If a slice has the wrong length.
    #[inline(never)]
    pub fn input_gradient(&self, gradient: &[f32], output: &mut [f32]) -> Result<(), OutOfMemory> {
        let ([rows, columns], count) = (self.shape, self.checked_count(output, gradient));
        let output = MatrixMut::new(output, [count, columns], columns);
        panels::input_gradient(Isa::current(), self, Matrix::new(gradient, [count, rows], rows), output)
    }

    /// The number of rows of activations.
    fn checked_count(&self, inputs: &[f32], outputs: &[f32]) -> usize {
        let [rows, columns] = self.shape;
        assert!(
            rows > 0 && columns > 0 && self.block > 0,
            "the shape is {:?}, in blocks of {}",
            self.shape,
            self.block
        );
        assert_len("values", self.values.len(), &[rows, self.row_bytes()]);
        let rows_with_scales = if self.scales.len() == 1 { 1 } else { rows };
        assert_len("scales", self.scales.len(), &[rows_with_scales, columns.div_ceil(self.block)]);
        if let Some(zero_points) = self.zero_points {
            assert_len("zero points", zero_points.len(), &[self.scales.len()]);
        }
        let count = inputs.len() / columns;
        assert_len("inputs", inputs.len(), &[count, columns]);
        assert_len("outputs", outputs.len(), &[count, rows]);
        count
    }

    #[inline(always)]
    fn row_bytes(&self) -> usize {
        if self.packed { self.shape[1].div_ceil(2) } else { self.shape[1] }
    }

    /// `blocks` is the number in a row. Callers keep it, since a division for each row would show.
    #[inline(always)]
    fn row<const PER_BYTE: usize>(&self, row: usize, blocks: usize) -> Row<'a, PER_BYTE> {
        let first = if self.scales.len() == 1 { 0 } else { row * blocks };
        Row {
            values: &self.values[row * self.row_bytes()..][..self.row_bytes()],
            scales: &self.scales[first..][..blocks],
            zero_points: self.zero_points.map(|zero_points| &zero_points[first..][..blocks]),
        }
    }
}

#[derive(Clone, Copy)]
struct Row<'a, const PER_BYTE: usize> {
    values: &'a [u8],
    scales: &'a [f32],
    zero_points: Option<&'a [u8]>,
}

impl<const PER_BYTE: usize> Row<'_, PER_BYTE> {
    #[inline(always)]
    fn zero_point(&self, block: usize) -> u8 {
        match self.zero_points {
            Some(zero_points) => zero_points[block],
            None if PER_BYTE == 2 => 8,
            None => 128,
        }
    }

    /// The weight in `column`, which lies in `block`.
    #[inline(always)]
    fn get(&self, column: usize, block: usize) -> f32 {
        let byte = self.values[column / PER_BYTE];
        let value = if PER_BYTE == 2 { (byte >> (column % 2 * 4)) & 15 } else { byte };
        (f32::from(value) - f32::from(self.zero_point(block))) * self.scales[block]
    }
}

#[inline(always)]
fn splat_bits<S: Simd>(simd: S, value: u8) -> S::F32 {
    // A broadcast from memory takes no vector unit, whereas one from a register takes two.
    static WIDENED: [f32; 256] = {
        let (mut table, mut byte) = ([0.0; 256], 0);
        while byte < table.len() {
            table[byte] = f32::from_bits(byte as u32);
            byte += 1;
        }
        table
    };
    S::F32::splat(simd, WIDENED[usize::from(value)])
}

/// The values in a vector's worth of `bytes`, less the zero point: of packed ones, the even and then the odd columns.
#[inline(always)]
fn centred<S: Simd, const PER_BYTE: usize>(simd: S, bytes: &[u8], zero_point: S::F32) -> [S::F32; PER_BYTE] {
    let bytes = S::F32::load_byte_bits(simd, bytes);
    let mut values = [bytes; PER_BYTE];
    if let [low, high] = values.as_mut_slice() {
        (*low, *high) = (bytes & splat_bits(simd, 15), bytes.shift_bits_right(4));
    }
    for value in &mut values {
        *value = value.sub_bits(zero_point).bits_to_float();
    }
    values
}
