//! Products in which every element meets every other, and the trace.

use crate::{
    base::{Class, Result, element_count, ensure},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// Each element of this vector times each of `other`. See [`crate::Tensor::outer`].
    ///
    /// # Errors
    /// If an operand is not a vector or is `Bool`, or the kinds or devices differ.
    #[track_caller]
    #[doc(alias = "ger")]
    pub fn outer(&self, other: &DynTensor) -> Result<DynTensor> {
        op("outer", || {
            let (left, right) = (self.describe(), other.describe());
            ensure!(self.rank() == 1 && other.rank() == 1, Shape, "each factor must be a vector: {left} and {right}");
            self.unsqueezed(1)?.mul(other)
        })
    }

    /// The Kronecker product of two matrices. See [`crate::Tensor::kron`].
    ///
    /// # Errors
    /// If an operand is not a matrix or is `Bool`, or the kinds or devices differ.
    #[track_caller]
    pub fn kron(&self, other: &DynTensor) -> Result<DynTensor> {
        op("kron", || {
            let (left, right) = (self.describe(), other.describe());
            ensure!(self.rank() == 2 && other.rank() == 2, Shape, "each factor must be a matrix: {left} and {right}");
            let side = |axis: usize| element_count(&[self.shape()[axis], other.shape()[axis]]);
            self.unsqueezed(1)?.unsqueezed(3)?.mul(other.unsqueezed(1)?)?.reshaped(&[side(0)?, side(1)?])
        })
    }

    /// The sum of the diagonal of each matrix. See [`crate::Tensor::trace`].
    ///
    /// # Errors
    /// If the tensor is `Bool`, or has fewer than two axes.
    #[track_caller]
    pub fn trace(&self) -> Result<DynTensor> {
        op("trace", || {
            self.require("the matrix", &[Class::Float, Class::Int, Class::Complex])?;
            self.require_matrices()?;
            self.diagonal(0, -2, -1)?.sum(&[-1])
        })
    }

    pub(crate) fn require_square(&self) -> Result<()> {
        let is_square = matches!(self.shape(), [.., rows, columns] if rows == columns);
        ensure!(is_square, Shape, "the last two axes must be a square matrix, but the shape is {}", self.describe());
        Ok(())
    }
}
