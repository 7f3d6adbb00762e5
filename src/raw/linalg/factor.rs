//! Factorisations, and what follows from them. They are computed in f64, and rounded once.

use crate::{
    base::{Class, DType, Result, bail},
    raw::{DynTensor, Lu, Solver, op},
};

impl DynTensor {
    /// The packed LU factors of each square matrix, and the pivots. See [`crate::Tensor::lu_factor`].
    ///
    /// # Errors
    /// If the tensor is not `Float`, its last two axes differ in size, or a matrix is singular.
    #[track_caller]
    #[doc(alias = "lu")]
    pub fn lu_factor(&self) -> Result<(DynTensor, DynTensor)> {
        op("lu_factor", || {
            let (matrix, lu) = self.invertible()?;
            Ok((lu.packed_of(&matrix)?.in_precision(self.dtype())?, lu.pivots))
        })
    }

    /// The `x` for which each matrix times `x` is `values`. See [`crate::Tensor::solve`].
    ///
    /// As in PyTorch, `values` holds vectors if it has one axis, or this tensor's shape less the last axis. Otherwise
    /// it holds matrices.
    ///
    /// # Errors
    /// As for [`DynTensor::lu_factor`], and if `values` is of another kind or does not fit that product.
    #[track_caller]
    pub fn solve(&self, values: &DynTensor) -> Result<DynTensor> {
        let has_vector_for_each = self.shape().split_last().is_some_and(|(_, rows)| rows == values.shape());
        self.solved(values, values.rank() == 1 || has_vector_for_each)
    }

    /// As [`DynTensor::solve`], for a caller that knows whether `values` holds vectors.
    #[track_caller]
    pub(crate) fn solved(&self, values: &DynTensor, holds_vectors: bool) -> Result<DynTensor> {
        op("solve", || {
            let dtype = self.float_dtype_with(&[Some(values)])?;
            self.require_inner_axis(values, values.rank().saturating_sub(if holds_vectors { 1 } else { 2 }))?;
            let (matrix, lu) = self.invertible()?;
            let (solver, wide) = (Solver::Factored { lu, transposed: false }, values.in_precision(DType::F64)?);
            let solution = if holds_vectors {
                solver.solve(&matrix, &wide.unsqueeze(-1)?)?.squeeze(-1)?
            } else {
                solver.solve(&matrix, &wide)?
            };
            solution.in_precision(dtype)
        })
    }

    /// The inverse of each square matrix. See [`crate::Tensor::inv`].
    ///
    /// # Errors
    /// As for [`DynTensor::lu_factor`].
    #[track_caller]
    #[doc(alias = "inverse")]
    pub fn inv(&self) -> Result<DynTensor> {
        op("inv", || {
            let (matrix, lu) = self.invertible()?;
            let size = self.shape()[self.rank() - 1];
            let identity = DynTensor::eye(size, size, DType::F64, self.device())?;
            Solver::Factored { lu, transposed: false }.solve(&matrix, &identity)?.in_precision(self.dtype())
        })
    }

    /// The determinant of each square matrix. See [`crate::Tensor::det`].
    ///
    /// # Errors
    /// If the tensor is not `Float`, or its last two axes differ in size.
    #[track_caller]
    pub fn det(&self) -> Result<DynTensor> {
        op("det", || {
            let (matrix, lu) = self.factored()?;
            lu.determinant_of(&matrix)?.in_precision(self.dtype())?.reshaped(&self.shape()[..self.rank() - 2])
        })
    }

    /// These matrices in f64, with their factors.
    fn factored(&self) -> Result<(DynTensor, Lu)> {
        self.require("the matrix", &[Class::Float])?;
        self.require_square()?;
        let matrix = self.in_precision(DType::F64)?;
        let lu = Lu::of(&matrix)?;
        Ok((matrix, lu))
    }

    /// As [`DynTensor::factored`], refusing a singular matrix. This waits for the device.
    fn invertible(&self) -> Result<(DynTensor, Lu)> {
        let (matrix, lu) = self.factored()?;
        let diagonal = lu.diagonal()?;
        if let Some(pivot) = diagonal.first_where(&diagonal.eq(0.0)?)? {
            bail!(Value, "a matrix of {} is singular: the diagonal of its factor U holds {pivot}", self.describe());
        }
        Ok((matrix, lu))
    }
}
