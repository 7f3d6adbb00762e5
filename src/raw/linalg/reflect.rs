//! Orthogonal matrices that are kept as products of Householder reflections.

use crate::{
    backend::Job,
    base::{DType, Result, ensure},
    raw::{
        DynTensor, Triangle, op,
        primitive::factor::{Solver, packed_by},
    },
};

impl DynTensor {
    /// The packed QR factors of each matrix, and the scales of the reflections. See [`crate::Tensor::geqrf`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, or has fewer than two axes.
    #[track_caller]
    pub fn geqrf(&self) -> Result<(DynTensor, DynTensor)> {
        op("geqrf", || {
            let matrices = self.wide_for(self.dtype())?;
            self.require_matrices()?;
            let stacked = packed_by(Job::Reflect, &[&matrices])?[0].rounded_for(self.dtype())?;
            let (rows, columns) = (self.size(-2)?, self.size(-1)?);
            Ok((stacked.narrow(-2, 0, rows)?, stacked.select(-2, -1)?.narrow(-1, 0, rows.min(columns))?))
        })
    }

    /// The leading columns of the product of these reflections. See [`crate::Tensor::householder_product`].
    ///
    /// # Errors
    /// As for [`DynTensor::ormqr`], and if the matrices have more columns than rows.
    #[track_caller]
    #[doc(alias = "orgqr")]
    pub fn householder_product(&self, scales: &DynTensor) -> Result<DynTensor> {
        op("householder_product", || {
            self.require_inexact()?;
            self.require_matrices()?;
            let (rows, columns) = (self.size(-2)?, self.size(-1)?);
            ensure!(rows >= columns, Shape, "the matrices of {} have more columns than rows", self.describe());
            self.reflected(scales, &DynTensor::eye(rows, columns, self.dtype().real(), self.device())?, false)
        })
    }

    /// The product of these reflections, times the matrices `values`. See [`crate::Tensor::ormqr`].
    ///
    /// # Errors
    /// If an operand is not `Float` or `Complex`, `scales` has another batch or more entries than there are
    /// reflections, or `values` has other rows.
    #[track_caller]
    pub fn ormqr(&self, scales: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        op("ormqr", || self.reflected(scales, values, false))
    }

    /// As [`DynTensor::ormqr`], with the adjoint of that product. See [`crate::Tensor::ormqr_adjoint`].
    ///
    /// # Errors
    /// As for [`DynTensor::ormqr`].
    #[track_caller]
    pub fn ormqr_adjoint(&self, scales: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        op("ormqr_adjoint", || self.reflected(scales, values, true))
    }

    /// The product of all `1 - τ · v · vᴴ` is `1 - V · T · Vᴴ`, where `T⁻¹` is `1 / τ` plus `Vᴴ · V` above the
    /// diagonal.
    fn reflected(&self, scales: &DynTensor, values: &DynTensor, by_adjoint: bool) -> Result<DynTensor> {
        self.require_inexact()?;
        self.in_precision(self.common_dtype(scales)?)?.solving(values, false, &|packed, values| {
            let (rows, most) = (packed.size(-2)?, packed.size(-2)?.min(packed.size(-1)?));
            let count = scales.shape().last().map_or(most, |&count| count.min(most));
            self.require_steps("the scales", scales, count)?;
            let scales = scales.wide_for(packed.dtype())?.unsqueeze(-1)?;
            let vectors = packed.narrow(-1, 0, count)?.tril(-1)?;
            let vectors = vectors.add(DynTensor::eye(rows, count, DType::F64, self.device())?)?;
            let (scales, triangle) =
                if by_adjoint { (scales.conj()?, Triangle::UnitLower) } else { (scales, Triangle::UnitUpper) };
            // Each row is multiplied by its scale, since that may be zero.
            let scaled = vectors.adjoint()?.mul(scales)?;
            let weights = Solver::Triangular(triangle).solve(&scaled.matmul(&vectors)?, &scaled.matmul(values)?)?;
            values.sub(vectors.matmul(&weights)?)
        })
    }
}
