//! Products with quantized weights. A few rows read them as they are, and more go to cuBLAS a panel at a time.

use super::super::{
    matmul::{FewRows, is_in_runs},
    runtime::{Launch, Stream, is_aligned},
    strided::needs_wide_index,
};
use super::packed::Packed;
use crate::{
    backend::{
        Array, FastBackward, Input, Packing,
        fast::{operand, operands},
    },
    base::{DType, Layout, Result, SliceRange},
};
use dimwise_cuda_kernels::{DEQUANTIZE, QUANTIZED_TILES};
use std::{
    borrow::Cow,
    ops::{Range, RangeInclusive},
};

/// The weights that a thread of a direct kernel loads at once.
const RUN: usize = 16;
/// As in `dequantize`.
const LANES: usize = 8;
const THREADS: usize = 256;
/// With more, arithmetic costs more than expanding the weights does.
const MOST_DIRECT_ROWS: usize = 8;
/// The rows of half precision for which tensor cores read the weights directly.
const TILED_ROWS: RangeInclusive<usize> = 2..=32;
/// The rows of the weights that a block of `multiply_quantized` takes.
const TILE_OUTPUTS: usize = 16;

/// The composite sums f64 activations in f64.
pub(super) fn accepts(dtype: DType) -> bool {
    dtype != DType::F64
}

pub(super) fn forward(stream: &Stream, packing: Packing, inputs: &[Input], output: &Array) -> Result<()> {
    let (x, output) = (&as_rows(stream, inputs[0].expect_array())?, &as_rows(stream, output)?);
    let weights = Matrix::of(stream, packing, x.shape()[1], inputs)?;
    let is_tiled = x.dtype != DType::F32 && stream.gpu.capability >= 80 && TILED_ROWS.contains(&x.shape()[0]);
    let is_direct = x.shape()[0] <= MOST_DIRECT_ROWS;
    match &weights {
        Matrix::Uniform(weights) if is_tiled && weights.is_in_runs(RUN) => {
            weights.multiply_tiles(&*in_runs(stream, x)?, output)
        }
        Matrix::Uniform(weights) if is_direct && weights.is_in_runs(RUN) => {
            let (x, kind) = (&*in_runs(stream, x)?, (weights.bits, DType::U8));
            let few = FewRows { x, alpha: 1.0, addend: None, result: output, run: RUN, weights: kind };
            // SAFETY: the weights are aligned runs, with a row for each output.
            unsafe { few.run(stream, |launch| weights.pass(launch)) }
        }
        Matrix::Packed(weights) if is_direct && weights.is_in_steps() => {
            weights.multiply(&*in_runs(stream, x)?, output)
        }
        _ => panels(stream, [output.shape()[1], x.shape()[1]], x.dtype).try_for_each(|rows| {
            let panel = weights.expanded(&rows, x.dtype)?;
            stream.gemm(1.0, [x, &panel.view(panel.layout.permuted(&[1, 0]))], 0.0, &columns_of(output, &rows))
        }),
    }
}

/// The gradient of the activations is in f32, as the panels' shares are added up.
pub(super) fn backward(stream: &Stream, packing: Packing, pass: FastBackward, sums: &Array) -> Result<()> {
    let (dtype, gradient, sums) = (pass.gradient.dtype, &as_rows(stream, pass.gradient)?, &as_rows(stream, sums)?);
    let weights = Matrix::of(stream, packing, sums.shape()[1], pass.inputs)?;
    for rows in panels(stream, [gradient.shape()[1], sums.shape()[1]], dtype) {
        let beta = if rows.start == 0 { 0.0 } else { 1.0 };
        stream.gemm(1.0, [&columns_of(gradient, &rows), &weights.expanded(&rows, dtype)?], beta, sums)?;
    }
    Ok(())
}

/// With its leading axes as one. A contiguous array is never copied.
fn as_rows(stream: &Stream, array: &Array) -> Result<Array> {
    let columns = array.shape()[array.shape().len() - 1];
    if array.shape().len() == 2 {
        return Ok(array.clone());
    }
    let dense = stream.contiguous_as(array, array.dtype)?;
    Ok(dense
        .view(Layout { offset: dense.layout.offset, ..Layout::contiguous(&[array.layout.numel() / columns, columns]) }))
}

enum Matrix<'a> {
    Uniform(Box<Weights<'a>>),
    Packed(Packed<'a>),
}

impl<'a> Matrix<'a> {
    fn of(stream: &'a Stream, packing: Packing, columns: usize, inputs: &[Input<'a>]) -> Result<Self> {
        Ok(match packing {
            Packing::Uniform { packed, block } => {
                Matrix::Uniform(Box::new(Weights::of(stream, packed, [block, columns], inputs)?))
            }
            Packing::Packed { format, outputs, .. } => {
                Matrix::Packed(Packed { stream, format, shape: [outputs, columns], bytes: inputs[1].expect_array() })
            }
        })
    }

    fn expanded(&self, rows: &Range<usize>, dtype: DType) -> Result<Array> {
        match self {
            Matrix::Uniform(weights) => weights.expanded(rows, dtype),
            Matrix::Packed(weights) => weights.expanded(rows, dtype),
        }
    }
}

/// Runs of rows that fit the scratch memory. They start where an aligned row of the output stays aligned.
fn panels(stream: &Stream, [rows, columns]: [usize; 2], dtype: DType) -> impl Iterator<Item = Range<usize>> {
    let most = stream.scratch_bytes() / (columns * dtype.size_in_bytes());
    let step = if most < LANES { most.max(1) } else { rows.div_ceil(rows.div_ceil(most)).next_multiple_of(LANES) };
    (0..rows).step_by(step).map(move |start| start..rows.min(start + step))
}

/// `x`, or a copy whose rows are aligned runs. Their length must allow that.
fn in_runs<'a>(stream: &Stream, x: &'a Array) -> Result<Cow<'a, Array>> {
    if is_in_runs(x, 1, RUN) {
        return Ok(Cow::Borrowed(x));
    }
    let copy = stream.new_array(x.shape(), x.dtype)?;
    stream.copy(x, &copy)?;
    Ok(Cow::Owned(copy))
}

fn columns_of(matrix: &Array, columns: &Range<usize>) -> Array {
    let mut layout = matrix.layout.clone();
    layout.narrow(1, SliceRange::span(columns.start, columns.len()));
    matrix.view(layout)
}

/// The host's side of `quantized.cuh`.
struct Weights<'a> {
    stream: &'a Stream,
    bits: usize,
    block: usize,
    columns: usize,
    values: Cow<'a, Array>,
    scales: Cow<'a, Array>,
    zero_points: Option<Cow<'a, Array>>,
}

impl<'a> Weights<'a> {
    fn of(stream: &'a Stream, packed: bool, [block, columns]: [usize; 2], inputs: &[Input<'a>]) -> Result<Self> {
        let ([_, values, scales], zero_points) = (operands(inputs), operand(inputs, 3));
        Ok(Weights {
            stream,
            bits: if packed { 4 } else { 8 },
            block: if scales.shape()[1] == 1 { columns } else { block },
            columns,
            values: stream.contiguous_as(values, DType::U8)?,
            scales: stream.contiguous_as(scales, DType::F32)?,
            zero_points: zero_points.map(|zero_points| stream.contiguous_as(zero_points, DType::U8)).transpose()?,
        })
    }

    fn rows(&self) -> usize {
        self.values.shape()[0]
    }

    fn is_in_runs(&self, run: usize) -> bool {
        self.columns.is_multiple_of(run)
            && self.block.is_multiple_of(run)
            && is_aligned(&self.values, run * self.bits / 8)
    }

    fn pass<'b>(&'b self, launch: &mut Launch<'b>) {
        let row_blocks = if self.scales.shape()[0] == 1 { 0 } else { self.scales.shape()[1] };
        launch.reads(&*self.values).reads(&*self.scales).reads(self.zero_points.as_deref());
        launch.size(self.values.shape()[1]).size(row_blocks).extents(&[self.block]);
    }

    /// Both factors must be in runs, and the rows of `x` among `TILED_ROWS`.
    fn multiply_tiles(&self, x: &Array, output: &Array) -> Result<()> {
        let (stream, rows) = (self.stream, x.shape()[0]);
        let defines = [
            ("ELEMENT", x.dtype.into()),
            ("ROWS", rows.next_power_of_two().max(8).into()),
            ("BITS", self.bits.into()),
            ("WIDE_INDEX", needs_wide_index(self.columns, &[]).into()),
        ];
        let mut launch = stream.launch(stream.gpu.kernel(QUANTIZED_TILES, "multiply_quantized", &defines)?);
        launch.reads(x).value(x.layout.strides[0] as i64).value(rows as u32).structure(|launch| self.pass(launch));
        launch.size(self.rows()).size(self.columns).writes(output);
        // SAFETY: the kernel keeps to whole runs of the rows that there are.
        unsafe { launch.run(stream.grid(self.rows().div_ceil(TILE_OUTPUTS), THREADS)) }
    }

    fn expanded(&self, rows: &Range<usize>, dtype: DType) -> Result<Array> {
        let (stream, packs) = (self.stream, self.columns.div_ceil(LANES));
        let panel = stream.new_array(&[rows.len(), packs * LANES], dtype)?;
        let is_wide = needs_wide_index(panel.layout.numel(), &[]);
        let defines = [("T", dtype.into()), ("BITS", self.bits.into()), ("WIDE_INDEX", is_wide.into())];
        let mut launch = stream.launch(stream.gpu.kernel(DEQUANTIZE, "dequantize", &defines)?);
        launch.structure(|launch| self.pass(launch)).size(rows.start).size(self.columns).writes(&panel);
        launch.extents(&[packs, rows.len()]).value(u32::from(self.is_in_runs(LANES)));
        // SAFETY: the rows are the matrix's, runs are read only if they are whole, and the panel is whole packs.
        unsafe { launch.run(stream.grid((packs * rows.len()).div_ceil(THREADS), THREADS)) }?;
        Ok(columns_of(&panel, &(0..self.columns)))
    }
}
