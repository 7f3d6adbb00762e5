//! Decompositions with an orthogonal factor, and eigenvalues.

use crate::{
    backend::{Decomposition, Job},
    base::{DType, Result, bail, ensure},
    raw::{
        DynTensor, Triangle, op,
        primitive::factor::{Decomposed, Spectral, eigen, packed_by},
    },
};

impl DynTensor {
    /// `(u, s, vh)` for each matrix, of the reduced size. See [`crate::Tensor::svd`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, has fewer than two axes or is not finite, or the iteration does not
    /// converge.
    #[track_caller]
    #[doc(alias = "svdvals")]
    pub fn svd(&self) -> Result<(DynTensor, DynTensor, DynTensor)> {
        op("svd", || self.rounded_svd(self.singular(&self.finite_matrices()?)?))
    }

    /// As [`DynTensor::svd`], with `u` and `vh` square. See [`crate::Tensor::svd_full`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`].
    #[track_caller]
    #[doc(alias = "full_matrices")]
    pub fn svd_full(&self) -> Result<(DynTensor, DynTensor, DynTensor)> {
        op("svd_full", || {
            let Decomposed { left, values, right } = self.singular(&self.finite_matrices()?)?;
            self.rounded_svd(Decomposed { left: self.completed(left)?, values, right: self.completed(right)? })
        })
    }

    /// `(q, r)` for each matrix, of the reduced size. See [`crate::Tensor::qr`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`].
    #[track_caller]
    pub fn qr(&self) -> Result<(DynTensor, DynTensor)> {
        op("qr", || {
            let (q, r) = self.wide_qr()?;
            Ok((q.rounded_for(self.dtype())?, r.rounded_for(self.dtype())?))
        })
    }

    /// As [`DynTensor::qr`], with `q` square. See [`crate::Tensor::qr_full`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`].
    #[track_caller]
    #[doc(alias = "complete")]
    pub fn qr_full(&self) -> Result<(DynTensor, DynTensor)> {
        op("qr_full", || {
            let (q, r) = self.wide_qr()?;
            let r = r.pad_constant(&[(-2, 0, (q.size(-2)? - q.size(-1)?) as isize)], 0.0)?;
            Ok((self.completed(q)?.rounded_for(self.dtype())?, r.rounded_for(self.dtype())?))
        })
    }

    fn wide_qr(&self) -> Result<(DynTensor, DynTensor)> {
        let matrices = self.finite_matrices()?;
        let (rows, columns) = (matrices.size(-2)?, matrices.size(-1)?);
        let leading = matrices.narrow(-1, 0, rows.min(columns))?;
        let Decomposed { left: q, right, .. } = self.decomposed(Decomposition::Qr, &leading)?;
        // A wide matrix has a square `q`, so that its first columns decide it.
        let r = if rows < columns { q.adjoint()?.matmul(&matrices)? } else { right };
        Ok((q, r.triu(0)?))
    }

    /// These orthonormal columns, and then as many more as make them square.
    fn completed(&self, columns: DynTensor) -> Result<DynTensor> {
        let (size, given) = (columns.size(-2)?, columns.size(-1)?);
        let others = DynTensor::eye(size, size, DType::F64, self.device())?.narrow(-1, given as isize, size - given)?;
        if given == size || columns.numel() == 0 {
            let others = others.in_precision(columns.dtype())?.with_batch(&columns.shape()[..self.rank() - 2], 2)?;
            return if given == size { Ok(columns) } else { DynTensor::cat(&[&columns, &others], -1) };
        }
        let stacked = packed_by(Job::Reflect, &[&columns.detach()])?.remove(0);
        let others = stacked.narrow(-2, 0, size)?.ormqr(&stacked.select(-2, -1)?, &others)?;
        // They are orthogonal to the given ones already. Making them so again is what lets them follow a change in
        // those.
        let others = others.sub(columns.matmul(&columns.adjoint()?.matmul(&others)?)?)?;
        DynTensor::cat(&[&columns, &self.decomposed(Decomposition::Qr, &others)?.left], -1)
    }

    /// The eigenvalues and eigenvectors of the Hermitian part of each matrix. See [`crate::Tensor::eigh`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`], and if the last two axes differ in size.
    #[track_caller]
    #[doc(alias = "eigvalsh")]
    pub fn eigh(&self) -> Result<(DynTensor, DynTensor)> {
        op("eigh", || {
            self.require_square()?;
            self.rounded_eigh(&self.finite_matrices()?.hermitian_part()?)
        })
    }

    /// As [`DynTensor::eigh`], for the Hermitian matrices that have this triangle. See [`crate::Tensor::eigh_of`].
    ///
    /// # Errors
    /// As for [`DynTensor::eigh`], and if the triangle leaves out the diagonal.
    #[track_caller]
    #[doc(alias = "UPLO")]
    pub fn eigh_of(&self, triangle: Triangle) -> Result<(DynTensor, DynTensor)> {
        op("eigh_of", || {
            ensure!(!triangle.is_unit(), Value, "the triangle must be `Lower` or `Upper`, but it is `{triangle:?}`");
            let matrices = self.wide_squares()?;
            let lower = if triangle == Triangle::Upper { matrices.adjoint()? } else { matrices };
            lower.detach().tril(0)?.finite_matrices()?;
            self.rounded_eigh(&lower)
        })
    }

    fn rounded_eigh(&self, lower: &DynTensor) -> Result<(DynTensor, DynTensor)> {
        let parts = self.decomposed(Decomposition::Symmetric, lower)?;
        Ok((parts.values.squeeze(-2)?.rounded_for(self.dtype())?, parts.left.rounded_for(self.dtype())?))
    }

    /// The `Complex` eigenvalues and eigenvectors of each square matrix. See [`crate::Tensor::eig`].
    ///
    /// # Errors
    /// As for [`DynTensor::eigh`].
    #[track_caller]
    #[doc(alias = "eigvals")]
    pub fn eig(&self) -> Result<(DynTensor, DynTensor)> {
        op("eig", || {
            self.require_square()?;
            let [vectors, values] = eigen(&self.finite_matrices()?)?;
            self.require_converged(&values)?;
            Ok((values.squeeze(-2)?.rounded_for(self.dtype())?, vectors.rounded_for(self.dtype())?))
        })
    }

    /// The square root of each positive semidefinite matrix. See [`crate::Tensor::matrix_sqrth`].
    ///
    /// # Errors
    /// As for [`DynTensor::eigh`], and if an eigenvalue is negative by more than rounding explains.
    #[track_caller]
    pub fn matrix_sqrth(&self) -> Result<DynTensor> {
        op("matrix_sqrth", || {
            self.require_square()?;
            let matrices = self.finite_matrices()?;
            let Decomposed { left, values, .. } = self.decomposed(Decomposition::Symmetric, &matrices.detach())?;
            let rounding = values.abs()?.sum_keep(&[-1])?.mul(-8.0 * self.dtype().epsilon())?;
            let values = values.squeeze(-2)?;
            if let Some(value) = values.first_where(&values.lt(rounding.squeeze(-2)?)?)? {
                bail!(
                    Value,
                    "a matrix of {} is not positive semidefinite: its eigenvalues hold {value}",
                    self.describe()
                );
            }
            let root = left.mul(values.relu()?.sqrt()?.unsqueeze(-2)?)?.matmul(&left.adjoint()?)?.hermitian_part()?;
            Spectral::SquareRoot.of(&matrices, &root)?.rounded_for(self.dtype())
        })
    }

    /// `(u, h)` for each matrix. See [`crate::Tensor::polar_decomposition`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`], and if the matrices have more columns than rows.
    #[track_caller]
    pub fn polar_decomposition(&self) -> Result<(DynTensor, DynTensor)> {
        op("polar_decomposition", || {
            let (matrices, own) = (self.finite_matrices()?, self.describe());
            ensure!(self.size(-2)? >= self.size(-1)?, Shape, "the matrices of {own} have more columns than rows");
            let Decomposed { left, right, .. } = self.singular(&matrices.detach())?;
            let turn = Spectral::PolarFactor.of(&matrices, &left.matmul(&right.adjoint()?)?)?;
            let stretch = turn.adjoint()?.matmul(&matrices)?.hermitian_part()?;
            Ok((turn.rounded_for(self.dtype())?, stretch.rounded_for(self.dtype())?))
        })
    }

    /// The singular parts of `matrices`, tall or wide, which were made from this tensor.
    pub(super) fn singular(&self, matrices: &DynTensor) -> Result<Decomposed> {
        if matrices.size(-2)? >= matrices.size(-1)? {
            return self.decomposed(Decomposition::Singular, matrices);
        }
        let Decomposed { left, values, right } = self.decomposed(Decomposition::Singular, &matrices.adjoint()?)?;
        Ok(Decomposed { left: right, values, right: left })
    }

    pub(super) fn rounded_svd(&self, parts: Decomposed) -> Result<(DynTensor, DynTensor, DynTensor)> {
        let rounded = |part: DynTensor| part.rounded_for(self.dtype());
        Ok((rounded(parts.left)?, rounded(parts.values.squeeze(-2)?)?, rounded(parts.right.adjoint()?)?))
    }

    /// The parts of `matrices`, which were made from this tensor.
    pub(super) fn decomposed(&self, decomposition: Decomposition, matrices: &DynTensor) -> Result<Decomposed> {
        let parts = Decomposed::of(decomposition, matrices, self.dtype().real())?;
        self.require_converged(&parts.values).map(|()| parts)
    }

    fn require_converged(&self, values: &DynTensor) -> Result<()> {
        let has_failed = values.detach().real()?.isnan()?.is_known_to_hold_anywhere()?;
        ensure!(!has_failed, Value, "the iteration did not converge for a matrix of {}", self.describe());
        Ok(())
    }
}
