//! Weights that are laid out once for many products, as floats or in quantized blocks.
//!
//! ```
//! use dimwise_kernels::packed::{Format, Packed};
//!
//! let (format, weights) = (Format::Q8_0, [127.0; 32]);
//! let mut block = vec![0; format.block_bytes()];
//! format.quantize(&weights, None, &mut block);
//! let mut words = vec![0_u32; format.panel_bytes(32) / 4];
//! format.pack(32, &block, bytemuck::cast_slice_mut(&mut words)).unwrap();
//!
//! let mut output = [0.0];
//! Packed::new(format, [1, 32], bytemuck::cast_slice(&words)).linear(&[0.5; 32], false, &mut output)?;
//! assert_eq!(output, [2032.0]);
//! # Ok::<(), dimwise_kernels::memory::OutOfMemory>(())
//! ```

mod block;
mod decode;
mod exact;
mod format;
mod layout;
mod product;
mod quantize;
mod rounded;
mod single;
#[cfg(test)]
mod tests;
mod tiles;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use format::{Coding, Format, UNEVEN_VALUES};
pub use layout::PANEL;

use crate::matmul::{Matrix, MatrixMut, assert_len, padded_stride, ranges};
use crate::memory::OutOfMemory;
use crate::parallel::{chunks, for_each_chunk, items_per_task, try_for_each_chunk};
use crate::scratch::Scratch;
use crate::simd::{Isa, with_dot_token};

impl Format {
    /// Lays out rows of blocks, as a file has them. They may come in parts, all but the last of whole [`PANEL`]s.
    ///
    /// # Errors
    /// The row and the column of the first block whose scales are not finite.
    ///
    /// # Panics
    /// If a row is not whole blocks, or a slice has the wrong length.
    pub fn pack(self, columns: usize, blocks: &[u8], packed: &mut [u8]) -> Result<(), [usize; 2]> {
        let (source, target) = self.panel_sizes(columns, blocks.len(), packed.len());
        let (per_task, flaws) = (items_per_task(packed.len() / target, PANEL * columns), Mutex::new(None));
        for_each_chunk(chunks(packed, per_task * target), |task, part| {
            let panels = blocks[task * per_task * source..].chunks(source).zip(part.chunks_mut(target));
            for (index, (rows, panel)) in (task * per_task..).zip(panels) {
                if let Err([row, column]) = layout::pack(self, columns, rows, panel) {
                    let (mut first, own) = (flaws.lock().unwrap_or_else(PoisonError::into_inner), index * PANEL + row);
                    *first = Some(first.unwrap_or([own, column]).min([own, column]));
                    return;
                }
            }
        });
        flaws.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), Err)
    }

    /// Undoes [`Format::pack`].
    ///
    /// # Panics
    /// As that does.
    pub fn unpack(self, columns: usize, packed: &[u8], blocks: &mut [u8]) {
        let (target, source) = self.panel_sizes(columns, blocks.len(), packed.len());
        let per_task = items_per_task(packed.len() / source, PANEL * columns);
        for_each_chunk(chunks(blocks, per_task * target), |task, part| {
            for (panel, rows) in packed[task * per_task * source..].chunks(source).zip(part.chunks_mut(target)) {
                layout::unpack(self, columns, panel, rows);
            }
        });
    }

    /// The bytes of a panel's rows in a file, and in memory.
    #[track_caller]
    fn panel_sizes(self, columns: usize, stored: usize, packed: usize) -> (usize, usize) {
        assert!(
            columns > 0 && columns.is_multiple_of(self.block_len()),
            "{columns} columns are not blocks of {self:?}"
        );
        let row_bytes = columns / self.block_len() * self.block_bytes();
        assert_len("blocks", stored, &[stored / row_bytes, row_bytes]);
        assert_len("panels", packed, &[(stored / row_bytes).div_ceil(PANEL), self.panel_bytes(columns)]);
        (PANEL * row_bytes, self.panel_bytes(columns))
    }
}

/// A matrix as [`Format::pack`] leaves it. Sums are in f32, and do not depend on the number of threads.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    format: Format,
    shape: [usize; 2],
    bytes: &'a [u8],
}

impl<'a> Packed<'a> {
    /// The matrix of these rows and columns that `bytes` hold.
    ///
    /// # Panics
    /// If it is empty, a row is not whole blocks, or `bytes` has the wrong length or is not aligned to four bytes.
    #[track_caller]
    pub fn new(format: Format, shape @ [rows, columns]: [usize; 2], bytes: &'a [u8]) -> Self {
        let is_whole = rows > 0 && columns > 0 && columns.is_multiple_of(format.block_len());
        assert!(is_whole && bytes.as_ptr().cast::<u32>().is_aligned(), "{shape:?} is not aligned blocks of {format:?}");
        let sizes = [rows.div_ceil(PANEL), columns / format.block_len(), format.panel_bytes(format.block_len())];
        assert_len("panels", bytes.len(), &sizes);
        Packed { format, shape, bytes }
    }

    /// Writes `inputs · selfᵀ` to `output`. Both are row-major.
    ///
    /// If it `may_round` and the weights are quantized, each 32 neighbouring inputs become the nearest of 255 even steps
    /// up to their greatest magnitude. If one of them is not finite, its row of the output is then NaN. Portable code
    /// would gain nothing, and never rounds.
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// If a slice has the wrong length.
    #[inline(never)]
    pub fn linear(&self, inputs: &[f32], may_round: bool, output: &mut [f32]) -> Result<(), OutOfMemory> {
        let (isa, rows, count) = (Isa::current(), self.shape[0], self.checked_count(inputs, output));
        let output = MatrixMut::new(output, [count, rows], rows);
        match self.format.coding() {
            _ if count == 0 => Ok(()),
            Some(coding) if may_round => {
                with_dot_token!(isa, |dot| product::quickest(dot, isa, self, coding, inputs, output))
            }
            _ => product::exact(isa, self, inputs, output),
        }
    }

    /// Writes `gradient · self`, the gradient of the inputs of [`Packed::linear`], to `output`.
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// If a slice has the wrong length.
    #[inline(never)]
    pub fn input_gradient(&self, gradient: &[f32], output: &mut [f32]) -> Result<(), OutOfMemory> {
        let (isa, [rows, columns], count) = (Isa::current(), self.shape, self.checked_count(output, gradient));
        let gradient = Matrix::new(gradient, [count, rows], rows);
        let output = MatrixMut::new(output, [count, columns], columns);
        crate::quantized::multiply_by_panels(isa, gradient, output, &|rows, columns, room| {
            let stride = padded_stride(rows.len().next_multiple_of(PANEL));
            for row in rows.clone().step_by(PANEL) {
                self.expand(isa, self.panel(row / PANEL), columns.clone(), &mut room[row - rows.start..], stride);
            }
            Matrix::new(room, [columns.len(), rows.len()], stride).transposed()
        })
    }

    /// Writes the weights of each of these rows to `output`. One that is out of range gives the last.
    ///
    /// # Errors
    /// If there is no memory to work in.
    ///
    /// # Panics
    /// If `output` has the wrong length.
    #[inline(never)]
    pub fn rows(&self, rows: &[i64], output: &mut [f32]) -> Result<(), OutOfMemory> {
        let (isa, columns) = (Isa::current(), self.shape[1]);
        assert_len("output", output.len(), &[rows.len(), columns]);
        let place = |row: &i64| usize::try_from(*row).unwrap_or(usize::MAX).min(self.shape[0] - 1);
        let per_task = items_per_task(rows.len(), columns).next_multiple_of(PANEL);
        try_for_each_chunk(chunks(output, per_task * columns), |task, mut part| {
            let mut room = Scratch::new(exact::STRETCH * PANEL)?;
            let rows = &rows[task * per_task..][..part.len() / columns];
            for run in rows.chunk_by(|one, next| place(one) / PANEL == place(next) / PANEL) {
                let targets = part.split_off_mut(..run.len() * columns).expect("there is a row for each");
                for stretch in ranges(columns, exact::STRETCH) {
                    self.expand(isa, self.panel(place(&run[0]) / PANEL), stretch.clone(), &mut room, PANEL);
                    for (row, target) in run.iter().zip(targets.chunks_mut(columns)) {
                        let weights = room[place(row) % PANEL..].iter().step_by(PANEL);
                        target[stretch.clone()].iter_mut().zip(weights).for_each(|(target, weight)| *target = *weight);
                    }
                }
            }
            Ok(())
        })
    }

    /// The number of rows of activations.
    fn checked_count(&self, inputs: &[f32], outputs: &[f32]) -> usize {
        let ([rows, columns], count) = (self.shape, inputs.len() / self.shape[1]);
        assert_len("inputs", inputs.len(), &[count, columns]);
        assert_len("outputs", outputs.len(), &[count, rows]);
        count
    }

    fn panels(&self) -> usize {
        self.shape[0].div_ceil(PANEL)
    }

    fn panel(&self, index: usize) -> &'a [u8] {
        let len = self.format.panel_bytes(self.shape[1]);
        &self.bytes[index * len..][..len]
    }

    fn rows_of(&self, panel: usize) -> Range<usize> {
        panel * PANEL..self.shape[0].min((panel + 1) * PANEL)
    }

    fn expand(&self, isa: Isa, panel: &[u8], columns: Range<usize>, target: &mut [f32], stride: usize) {
        with_dot_token!(isa, |dot| exact::expand(dot, self.format, panel, columns, target, stride));
    }
}
