//! Norms of matrices.

use crate::{
    base::{Result, ensure},
    raw::{DynTensor, op},
};

/// A measure of a matrix's size, with PyTorch's `ord` for it. Those of the singular values need the `linalg` feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of the squared magnitudes: `"fro"`.
    Frobenius,
    /// The largest sum of a column's magnitudes: `1`.
    MaxColumnSum,
    /// The smallest such sum: `-1`.
    MinColumnSum,
    /// The largest sum of a row's magnitudes: `inf`.
    MaxRowSum,
    /// The smallest such sum: `-inf`.
    MinRowSum,
    /// The largest singular value: `2`.
    #[cfg(feature = "linalg")]
    Spectral,
    /// The smallest singular value: `-2`.
    #[cfg(feature = "linalg")]
    MinSingular,
    /// The sum of the singular values: `"nuc"`.
    #[cfg(feature = "linalg")]
    Nuclear,
}

impl DynTensor {
    /// A norm of each matrix. See [`crate::Tensor::matrix_norm`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex` or has fewer than two axes, or the norm is the smallest of nothing.
    /// Those of the singular values fail as `svd` does.
    #[track_caller]
    #[doc(alias = "norm")]
    pub fn matrix_norm(&self, norm: MatrixNorm) -> Result<DynTensor> {
        op("matrix_norm", || {
            self.require_inexact()?;
            self.require_matrices()?;
            let sums = |axis| self.in_precision(self.dtype().accumulator())?.vector_norm(&[axis], 1.0);
            let (sizes, takes_largest) = match norm {
                MatrixNorm::Frobenius => return self.vector_norm(&[-2, -1], 2.0),
                MatrixNorm::MaxColumnSum | MatrixNorm::MinColumnSum => (sums(-2)?, norm == MatrixNorm::MaxColumnSum),
                MatrixNorm::MaxRowSum | MatrixNorm::MinRowSum => (sums(-1)?, norm == MatrixNorm::MaxRowSum),
                #[cfg(feature = "linalg")]
                MatrixNorm::Spectral | MatrixNorm::MinSingular => {
                    (self.singular_values()?, norm == MatrixNorm::Spectral)
                }
                #[cfg(feature = "linalg")]
                MatrixNorm::Nuclear => return self.singular_values()?.sum(&[-1])?.rounded_for(self.dtype()),
            };
            let is_empty = sizes.size(-1)? == 0;
            ensure!(
                takes_largest || !is_empty,
                Shape,
                "the matrices of {} are empty, so they have no {norm:?}",
                self.describe()
            );
            match (is_empty, takes_largest) {
                (true, _) => sizes.sum(&[-1]),
                (false, true) => sizes.amax(&[-1]),
                (false, false) => sizes.amin(&[-1]),
            }?
            .rounded_for(self.dtype())
        })
    }
}

#[cfg(feature = "linalg")]
impl DynTensor {
    /// The condition number of each matrix in a norm. See [`crate::Tensor::cond`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`]. In a norm other than `Spectral` or `MinSingular`, also if the last two axes differ in
    /// size.
    #[track_caller]
    pub fn cond(&self, norm: MatrixNorm) -> Result<DynTensor> {
        op("cond", || {
            let matrices = self.finite_matrices()?;
            let is_of_values = matches!(norm, MatrixNorm::Spectral | MatrixNorm::MinSingular);
            if !is_of_values {
                self.require_square()?;
            }
            if self.numel() == 0 {
                return self.real()?.sum(&[-2, -1]);
            }
            let ratio = if is_of_values {
                let values = self.singular_values()?;
                let (largest, smallest) = (values.select(-1, 0)?, values.select(-1, -1)?);
                if norm == MatrixNorm::Spectral { largest.div(smallest)? } else { smallest.div(largest)? }
            } else {
                // The identity stands in for a singular matrix, which has no inverse to measure.
                let pivots = crate::raw::primitive::factor::Lu::of(&matrices)?.diagonal()?;
                let is_singular = pivots.eq(0.0)?.any(&[-1])?;
                let regular = is_singular.unsqueeze(-1)?.unsqueeze(-1)?.if_else(self.wide_identity()?, matrices)?;
                is_singular
                    .if_else(f64::INFINITY, regular.matrix_norm(norm)?.mul(regular.inv()?.matrix_norm(norm)?)?)?
            };
            ratio.rounded_for(self.dtype())
        })
    }

    fn singular_values(&self) -> Result<DynTensor> {
        self.singular(&self.finite_matrices()?)?.values.squeeze(-2)
    }
}
