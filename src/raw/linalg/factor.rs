//! Triangular factorisations, and determinants.

use crate::{
    backend::Job,
    base::{DType, Result, bail},
    raw::{
        DynTensor, op,
        primitive::factor::{Lu, RowOrder, cholesky, packed_by},
    },
};

impl DynTensor {
    /// The lower Cholesky factor of each matrix. See [`crate::Tensor::cholesky`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, its last two axes differ in size, or a matrix is not positive
    /// definite.
    #[track_caller]
    pub fn cholesky(&self) -> Result<DynTensor> {
        op("cholesky", || {
            let lower = cholesky(&self.wide_squares()?)?;
            let diagonal = lower.detach().real()?.diagonal(0, -2, -1)?;
            if let Some(root) = diagonal.first_where(&diagonal.isnan()?)? {
                bail!(
                    Value,
                    "a matrix of {} is not positive definite: the diagonal of its factor holds {root}. If it is so \
                     but for rounding, add a small multiple of the identity.",
                    self.describe()
                );
            }
            lower.rounded_for(self.dtype())
        })
    }

    /// The packed LU factors of each matrix, and the pivots. See [`crate::Tensor::lu_factor`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex` or has fewer than two axes, or a pivot is zero.
    #[track_caller]
    pub fn lu_factor(&self) -> Result<(DynTensor, DynTensor)> {
        op("lu_factor", || {
            let matrix = self.wide_for(self.dtype())?;
            self.require_matrices()?;
            let lu = self.invertible(&matrix)?;
            Ok((lu.packed_of(&matrix)?.rounded_for(self.dtype())?, lu.pivots))
        })
    }

    /// `(p, l, u)` for each matrix, which may be singular. See [`crate::Tensor::lu`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, or has fewer than two axes.
    #[track_caller]
    pub fn lu(&self) -> Result<(DynTensor, DynTensor, DynTensor)> {
        op("lu", || {
            let matrix = self.wide_for(self.dtype())?;
            self.require_matrices()?;
            let lu = Lu::of(&matrix)?;
            lu.packed_of(&matrix)?.rounded_for(self.dtype())?.unpacked(&lu.pivots)
        })
    }

    /// `(p, l, u)` from these packed factors and their pivots. See [`crate::Tensor::lu_unpack`].
    ///
    /// # Errors
    /// As for [`DynTensor::lu`], and if the pivots have another shape or name no row.
    #[track_caller]
    pub fn lu_unpack(&self, pivots: &DynTensor) -> Result<(DynTensor, DynTensor, DynTensor)> {
        op("lu_unpack", || {
            self.require_inexact()?;
            self.require_matrices()?;
            self.unpacked(&self.checked_pivots(pivots, 1)?)
        })
    }

    fn unpacked(&self, pivots: &DynTensor) -> Result<(DynTensor, DynTensor, DynTensor)> {
        let (rows, steps) = (self.size(-2)?, pivots.size(-1)?);
        let identity = |columns| DynTensor::eye(rows, columns, self.dtype().real(), self.device());
        let identities = identity(rows)?.with_batch(&self.shape()[..self.rank() - 2], 2)?;
        let permutation = RowOrder::of(pivots, rows)?.undone(&identities)?.in_precision(self.dtype())?;
        let lower = self.narrow(-1, 0, steps)?.tril(-1)?.add(identity(steps)?)?;
        Ok((permutation, lower, self.narrow(-2, 0, steps)?.triu(0)?))
    }

    /// The packed `L · D · Lᵀ` or `L · D · Lᴴ` of each matrix, and the pivots. See [`crate::Tensor::ldl_factor`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, its last two axes differ in size, or a matrix is singular.
    #[track_caller]
    pub fn ldl_factor(&self, hermitian: bool) -> Result<(DynTensor, DynTensor)> {
        op("ldl_factor", || {
            let parts = packed_by(Job::Ldl { hermitian }, &[&self.wide_squares()?])?;
            let diagonal = parts[0].detach().diagonal(0, -2, -1)?;
            if let Some(pivot) = diagonal.first_where(&diagonal.eq(0.0)?.bitwise_and(parts[1].gt(0)?)?)? {
                bail!(Value, "a matrix of {} is singular: the diagonal of its factor D holds {pivot}", self.describe());
            }
            Ok((parts[0].rounded_for(self.dtype())?, parts[1].clone()))
        })
    }

    /// The determinant of each square matrix. See [`crate::Tensor::det`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, or its last two axes differ in size.
    #[track_caller]
    pub fn det(&self) -> Result<DynTensor> {
        op("det", || {
            let matrix = self.wide_squares()?;
            self.one_for_each(Lu::of(&matrix)?.determinant_of(&matrix)?)
        })
    }

    /// The sign of each determinant, and the logarithm of its magnitude. See [`crate::Tensor::slogdet`].
    ///
    /// # Errors
    /// As for [`DynTensor::det`].
    #[track_caller]
    pub fn slogdet(&self) -> Result<(DynTensor, DynTensor)> {
        op("slogdet", || {
            let (lu, logarithm) = self.log_determinant()?;
            let sign = if logarithm.is_complex() {
                let is_regular = logarithm.real()?.ne(f64::NEG_INFINITY)?;
                DynTensor::polar(&is_regular.cast(DType::F64)?, &logarithm.imag()?)?
            } else {
                lu.signed_product(lu.diagonal()?.sign()?.into())?
            };
            Ok((self.one_for_each(sign)?, self.one_for_each(logarithm.real()?)?))
        })
    }

    /// The logarithm of each determinant. See [`crate::Tensor::logdet`].
    ///
    /// # Errors
    /// As for [`DynTensor::det`].
    #[track_caller]
    pub fn logdet(&self) -> Result<DynTensor> {
        op("logdet", || {
            let (lu, logarithm) = self.log_determinant()?;
            if logarithm.is_complex() {
                return self.one_for_each(logarithm);
            }
            let is_negative = lu.signed_product(lu.diagonal()?.sign()?.into())?.lt(0.0)?.unsqueeze(-1)?;
            self.one_for_each(is_negative.if_else(f64::NAN, logarithm)?)
        })
    }

    fn log_determinant(&self) -> Result<(Lu, DynTensor)> {
        let matrix = self.wide_squares()?;
        let lu = Lu::of(&matrix)?;
        let logarithm = lu.log_determinant_of(&matrix)?;
        Ok((lu, logarithm))
    }

    /// Rounds one number for each of these matrices, and gives them the shape of the batch.
    fn one_for_each(&self, numbers: DynTensor) -> Result<DynTensor> {
        numbers.rounded_for(self.dtype())?.reshaped(&self.shape()[..self.rank() - 2])
    }

    /// The factors of `matrix`, which is this tensor widened, unless a pivot is zero. This waits for the device.
    pub(super) fn invertible(&self, matrix: &DynTensor) -> Result<Lu> {
        let lu = Lu::of(matrix)?;
        let diagonal = lu.diagonal()?;
        if let Some(pivot) = diagonal.first_where(&diagonal.eq(0.0)?)? {
            bail!(Value, "a matrix of {} is singular: the diagonal of its factor U holds {pivot}", self.describe());
        }
        Ok(lu)
    }
}
