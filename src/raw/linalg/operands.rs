//! Checking and widening the operands of a factorisation, which is computed in f64 and rounded once.

use crate::{
    base::{Class, DType, Result, bail, ensure},
    raw::{DynTensor, shapes::Sharing},
};

impl DynTensor {
    /// These square matrices, widened.
    pub(super) fn wide_squares(&self) -> Result<DynTensor> {
        let wide = self.wide_for(self.dtype())?;
        self.require_square().map(|()| wide)
    }

    /// These matrices, widened, if they are finite. This waits for the device.
    pub(super) fn finite_matrices(&self) -> Result<DynTensor> {
        let wide = self.wide_for(self.dtype())?;
        self.require_matrices()?;
        if let Some(value) = self.first_where(&self.isfinite()?.bitwise_not()?)? {
            bail!(Value, "the matrices must be finite, but {} holds {value}", self.describe());
        }
        Ok(wide)
    }

    /// Whether `values` holds vectors for these matrices: as in PyTorch, if it has one axis, or their shape less the
    /// last.
    pub(super) fn takes_as_vectors(&self, values: &DynTensor) -> bool {
        values.rank() == 1 || self.shape().split_last().is_some_and(|(_, rows)| rows == values.shape())
    }

    /// What `solve` makes of these matrices and of `values` as matrices with the same batch, both widened.
    ///
    /// The values that share a matrix become more columns, so that the matrix is not copied for each.
    pub(super) fn solving(
        &self,
        values: &DynTensor,
        holds_vectors: bool,
        solve: &dyn Fn(&DynTensor, &DynTensor) -> Result<DynTensor>,
    ) -> Result<DynTensor> {
        let dtype = self.common_dtype(values)?;
        let (matrix, wide) = (self.wide_for(dtype)?, values.wide_for(dtype)?);
        self.require_matrices()?;
        let (own, given) = (self.describe(), values.describe());
        let Some(axis) = values.rank().checked_sub(if holds_vectors { 1 } else { 2 }) else {
            bail!(Shape, "the values need an axis along the rows of {own}, but they are {given}");
        };
        let (rows, count) = (self.size(-2)?, values.shape()[axis]);
        ensure!(
            rows == count,
            Shape,
            "axis {} of the matrix is {rows} but axis {} of the values is {count}: {own} and {given}",
            self.axis_name(self.rank() - 2),
            values.axis_name(axis)
        );
        let columns = if holds_vectors { wide.unsqueeze(-1)? } else { wide };
        let (batch, last) = (self.batch_with(&columns)?, self.rank() - 1);
        let sharing = Sharing::new(&self.shape()[..last - 1], &batch);
        let side_by_side = solve(&matrix, &sharing.folded(&columns.with_batch(&batch, 2)?)?.merged(last)?)?;
        let solution = sharing.unfolded(&side_by_side.unmerged(last, [columns.size(-1)?, sharing.count()?])?)?;
        if holds_vectors { solution.squeeze(-1)? } else { solution }.rounded_for(dtype)
    }

    /// Checks that `list` has one entry for each of `count` steps on these matrices.
    pub(super) fn require_steps(&self, role: &str, list: &DynTensor, count: usize) -> Result<()> {
        self.require_device_of(list)?;
        let (own, given) = (self.describe(), list.describe());
        let fits = list.shape().split_last() == Some((&count, &self.shape()[..self.rank() - 2]));
        ensure!(fits, Shape, "{role} must be {count} for each matrix of {own}, but their shape is {given}");
        Ok(())
    }

    /// The pivots of these packed factors as i64. None may be below `least` or beyond the rows.
    pub(super) fn checked_pivots(&self, pivots: &DynTensor, least: i64) -> Result<DynTensor> {
        pivots.require("the pivots", &[Class::Int])?;
        let rows = self.size(-2)?;
        self.require_steps("the pivots", pivots, rows.min(self.size(-1)?))?;
        let pivots = pivots.in_precision(DType::I64)?;
        if let Some(pivot) = pivots.first_outside(least, rows as i64)? {
            bail!(Value, "the pivots count {rows} rows from 1, but one is {pivot}");
        }
        Ok(pivots)
    }

    /// Stretches all but the last `kept` axes to `batch`.
    pub(in crate::raw) fn with_batch(&self, batch: &[usize], kept: usize) -> Result<DynTensor> {
        self.expanded(&[batch, &self.shape()[self.rank() - kept..]].concat())
    }

    /// The mean of each matrix and its adjoint.
    pub(in crate::raw) fn hermitian_part(&self) -> Result<DynTensor> {
        let half = self.mul(0.5)?;
        half.add(half.adjoint()?)
    }
}
