//! Diagonals and triangles of matrices.

use crate::{
    base::{Layout, Result, Shape, SliceRange},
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
        let lower = composite!(Float Int Bool, |x, diagonal: Int, last: Int| diagonal.le(last).select(x, 0.0));
        op("tril", || self.triangle(lower, offset))
    }

    /// Zeroes what lies below diagonal `offset` of the last two axes. See [`Tensor::triu`](crate::Tensor::triu).
    ///
    /// # Errors
    /// If there are fewer than two axes.
    #[track_caller]
    pub fn triu(&self, offset: isize) -> Result<DynTensor> {
        let upper = composite!(Float Int Bool, |x, diagonal: Int, first: Int| diagonal.ge(first).select(x, 0.0));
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
    #[doc(alias = "diag")]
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
