//! Diagonals and triangles of matrices.

use crate::{
    base::{Layout, Result, Shape, ShapeText, SliceRange, ensure},
    ir::{Composite, composite},
    raw::{DynTensor, Operand, Write, map, op},
};
use smallvec::smallvec;

impl DynTensor {
    /// Zeroes what lies above diagonal `offset` of the last two axes. See [`Tensor::tril`](crate::Tensor::tril).
    ///
    /// # Errors
    /// If there are fewer than two axes.
    #[track_caller]
    pub fn tril(&self, offset: isize) -> Result<DynTensor> {
        let lower = composite!(Float Int Bool Complex, |x, diagonal: Int, last: Int| diagonal.le(last).select(x, 0.0));
        op("tril", || self.triangle(lower, offset))
    }

    /// Zeroes what lies below diagonal `offset` of the last two axes. See [`Tensor::triu`](crate::Tensor::triu).
    ///
    /// # Errors
    /// If there are fewer than two axes.
    #[track_caller]
    pub fn triu(&self, offset: isize) -> Result<DynTensor> {
        let upper =
            composite!(Float Int Bool Complex, |x, diagonal: Int, first: Int| diagonal.ge(first).select(x, 0.0));
        op("triu", || self.triangle(upper, offset))
    }

    /// A view of diagonal `offset` of two axes, as a new last axis. See [`Tensor::diagonal`](crate::Tensor::diagonal).
    ///
    /// # Errors
    /// If an axis is missing, or the two are the same.
    #[track_caller]
    #[doc(alias = "diag")]
    pub fn diagonal(&self, offset: isize, rows: isize, columns: isize) -> Result<DynTensor> {
        op("diagonal", || {
            let plane = self.axes(&[rows, columns])?;
            Ok(self.viewed(move |layout| keep_diagonal(layout, offset, plane[0], plane[1])))
        })
    }

    /// Square matrices with the last axis on diagonal `offset`. See [`Tensor::diag_embed`](crate::Tensor::diag_embed).
    ///
    /// # Errors
    /// If the rank is 0, or the result has more elements than can be addressed.
    #[track_caller]
    #[doc(alias = "diag", alias = "diagflat")]
    pub fn diag_embed(&self, offset: isize) -> Result<DynTensor> {
        op("diag_embed", || {
            let last = self.axis(-1)?;
            let mut shape = Shape::from_slice(self.shape());
            shape[last] += offset.unsigned_abs();
            shape.push(shape[last]);
            let mut matrices = self.constant(&shape, 0.0)?;
            matrices.write(move |layout| keep_diagonal(layout, offset, last, last + 1), Write::Replace, self.into())?;
            Ok(matrices)
        })
    }

    /// As [`DynTensor::diag_embed`], with the matrices' axes at `rows` and `columns` of the result. See
    /// [`Tensor::diag_embed_at`](crate::Tensor::diag_embed_at).
    ///
    /// # Errors
    /// As for [`DynTensor::diag_embed`], and if the result lacks one of the axes, or the two are the same.
    #[track_caller]
    pub fn diag_embed_at(&self, offset: isize, rows: isize, columns: isize) -> Result<DynTensor> {
        op("diag_embed_at", || self.diag_embed(offset)?.movedim(&[-2, -1], &[rows, columns]))
    }

    /// A copy with `source` at the elements that [`DynTensor::diagonal`] would read. See
    /// [`Tensor::diagonal_scatter`](crate::Tensor::diagonal_scatter).
    ///
    /// # Errors
    /// As for [`DynTensor::diagonal`], and unless `source` has the kind and the shape that that would give.
    #[track_caller]
    pub fn diagonal_scatter(
        &self,
        source: &DynTensor,
        offset: isize,
        rows: isize,
        columns: isize,
    ) -> Result<DynTensor> {
        op("diagonal_scatter", || {
            let plane = self.axes(&[rows, columns])?;
            let diagonal = move |layout: &mut Layout| keep_diagonal(layout, offset, plane[0], plane[1]);
            let mut written = self.layout().clone();
            diagonal(&mut written);
            ensure!(
                written.has_shape(source.shape()),
                Shape,
                "diagonal {offset} of {} takes a source of shape {}, not {}",
                self.describe(),
                ShapeText::unnamed(&written.shape),
                source.describe()
            );
            let mut result = self.alias();
            result.write(diagonal, Write::Replace, source.into())?;
            Ok(result)
        })
    }

    /// A matrix of zeros with `blocks` corner to corner along its diagonal. A vector counts as a row, and a tensor of
    /// rank 0 as one element. See [`block_diag`](crate::block_diag).
    ///
    /// # Errors
    /// If there are none, one has more than two axes, or they differ in kind or device.
    #[track_caller]
    pub fn block_diag(blocks: &[&DynTensor]) -> Result<DynTensor> {
        op("block_diag", || {
            ensure!(!blocks.is_empty(), Value, "there must be at least one block");
            let (mut dtype, mut ends, mut placed) = (blocks[0].dtype(), [0_usize; 2], Vec::new());
            for (number, block) in (1..).zip(blocks) {
                ensure!(block.rank() <= 2, Shape, "block {number} has more than two axes: {}", block.describe());
                dtype = dtype.promote(blocks[0].common_dtype(block)?).unwrap_or(dtype);
                let matrix = block.atleast_2d()?;
                let spans = [0, 1].map(|axis| SliceRange::span(ends[axis], matrix.shape()[axis]));
                ends = spans.map(|span| span.start.saturating_add(span.len));
                placed.push((matrix, spans));
            }
            let mut result = DynTensor::zeros(&ends, dtype, blocks[0].device())?;
            for (matrix, spans) in placed {
                let place = move |layout: &mut Layout| (0..2).for_each(|axis| layout.narrow(axis, spans[axis]));
                result.write(place, Write::Replace, matrix.into())?;
            }
            Ok(result)
        })
    }

    /// Runs `keep` on each element, the number of the diagonal that it is on, and `offset`.
    fn triangle(&self, keep: &'static Composite, offset: isize) -> Result<DynTensor> {
        self.require_matrices()?;
        let diagonals = Layout { shape: self.shape()[self.rank() - 2..].into(), strides: smallvec![-1, 1], offset: 0 };
        map(keep, [self.into(), Operand::iota(&diagonals), offset.into()])
    }
}

fn keep_diagonal(layout: &mut Layout, offset: isize, rows: usize, columns: usize) {
    let (first_row, first_column) = (offset.min(0).unsigned_abs(), offset.max(0).unsigned_abs());
    let len = layout.shape[rows].saturating_sub(first_row).min(layout.shape[columns].saturating_sub(first_column));
    layout.narrow(rows, SliceRange::span(first_row, len));
    layout.narrow(columns, SliceRange::span(first_column, len));
    let (_, later_stride) = layout.remove_axis(rows.max(columns));
    let (_, earlier_stride) = layout.remove_axis(rows.min(columns));
    layout.insert_axis(layout.rank(), len, if len > 1 { earlier_stride + later_stride } else { 1 });
}
