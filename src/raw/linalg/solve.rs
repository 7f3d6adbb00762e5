//! Linear systems and inverses. In each, `self` is the matrix or its factors.

use crate::{
    backend::Job,
    base::{DType, Result, element_count, ensure},
    raw::{
        DynTensor, RankOptions, Triangle, op,
        primitive::factor::{RowOrder, Solver, packed_by},
    },
};

/// What the matrix of a linear system is.
#[derive(Clone, Copy)]
pub(crate) enum System<'a> {
    Square,
    Triangular(Triangle),
    Cholesky,
    Lu { pivots: &'a DynTensor, of_adjoint: bool },
    Ldl { pivots: &'a DynTensor, hermitian: bool },
    LeastSquares(&'a RankOptions),
}

impl System<'_> {
    pub fn op(self) -> &'static str {
        match self {
            System::Square => "solve",
            System::Triangular(_) => "solve_triangular",
            System::Cholesky => "cholesky_solve",
            System::Lu { of_adjoint: false, .. } => "lu_solve",
            System::Lu { of_adjoint: true, .. } => "lu_solve_adjoint",
            System::Ldl { .. } => "ldl_solve",
            System::LeastSquares(_) => "lstsq",
        }
    }
}

impl DynTensor {
    /// The `x` for which each matrix times `x` is `values`. See [`crate::Tensor::solve`].
    ///
    /// As in PyTorch, `values` holds vectors if it has one axis, or this tensor's shape less the last axis. Otherwise
    /// it holds matrices. The other solves have the same rule.
    ///
    /// # Errors
    /// If an operand is not `Float` or `Complex`, the last two axes differ in size, `values` does not fit that product,
    /// or a matrix is singular.
    #[track_caller]
    pub fn solve(&self, values: &DynTensor) -> Result<DynTensor> {
        self.solved(System::Square, values, self.takes_as_vectors(values))
    }

    /// As [`DynTensor::solve`], for one triangle of each matrix. See [`crate::Tensor::solve_triangular`].
    ///
    /// # Errors
    /// As for [`DynTensor::solve`], but a singular matrix gives infinities or NaN.
    #[track_caller]
    #[doc(alias = "triangular_solve")]
    pub fn solve_triangular(&self, values: &DynTensor, triangle: Triangle) -> Result<DynTensor> {
        self.solved(System::Triangular(triangle), values, self.takes_as_vectors(values))
    }

    /// Solves the matrices that have these lower Cholesky factors. See [`crate::Tensor::cholesky_solve`].
    ///
    /// # Errors
    /// As for [`DynTensor::solve_triangular`].
    #[track_caller]
    pub fn cholesky_solve(&self, values: &DynTensor) -> Result<DynTensor> {
        self.solved(System::Cholesky, values, self.takes_as_vectors(values))
    }

    /// Solves the matrices that have these packed LU factors. See [`crate::Tensor::lu_solve`].
    ///
    /// # Errors
    /// As for [`DynTensor::solve_triangular`], and if the pivots have another shape or name no row.
    #[track_caller]
    pub fn lu_solve(&self, pivots: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        self.solved(System::Lu { pivots, of_adjoint: false }, values, self.takes_as_vectors(values))
    }

    /// Solves the adjoints of those matrices. See [`crate::Tensor::lu_solve_adjoint`].
    ///
    /// # Errors
    /// As for [`DynTensor::lu_solve`].
    #[track_caller]
    pub fn lu_solve_adjoint(&self, pivots: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
        self.solved(System::Lu { pivots, of_adjoint: true }, values, self.takes_as_vectors(values))
    }

    /// Solves the matrices that have these packed LDL factors. See [`crate::Tensor::ldl_solve`].
    ///
    /// # Errors
    /// As for [`DynTensor::lu_solve`].
    #[track_caller]
    pub fn ldl_solve(&self, pivots: &DynTensor, values: &DynTensor, hermitian: bool) -> Result<DynTensor> {
        self.solved(System::Ldl { pivots, hermitian }, values, self.takes_as_vectors(values))
    }

    /// The shortest `x` that brings each matrix times `x` nearest to `values`. See [`crate::Tensor::lstsq`].
    ///
    /// # Errors
    /// As for [`DynTensor::pinv`], and if `values` does not fit that product.
    #[track_caller]
    pub fn lstsq(&self, values: &DynTensor) -> Result<DynTensor> {
        self.lstsq_with(values, &RankOptions::new())
    }

    /// As [`DynTensor::lstsq`], with a choice of the singular values that count as zero.
    ///
    /// # Errors
    /// As for [`DynTensor::lstsq`] and [`DynTensor::pinv_with`].
    #[track_caller]
    pub fn lstsq_with(&self, values: &DynTensor, options: &RankOptions) -> Result<DynTensor> {
        self.solved(System::LeastSquares(options), values, self.takes_as_vectors(values))
    }

    /// Any of the solves, for a caller that knows whether `values` holds vectors.
    #[track_caller]
    pub(crate) fn solved(&self, system: System, values: &DynTensor, holds_vectors: bool) -> Result<DynTensor> {
        op(system.op(), || {
            if !matches!(system, System::LeastSquares(_)) {
                self.require_square()?;
            }
            self.solving(values, holds_vectors, &|matrix, values| {
                let rows = matrix.size(-2)?;
                match system {
                    System::Square => self.invertible(matrix)?.solver().solve(matrix, values),
                    System::Triangular(triangle) => Solver::Triangular(triangle).solve(matrix, values),
                    System::Cholesky => {
                        let lower = Solver::Triangular(Triangle::Lower);
                        lower.adjoint().solve(&matrix.adjoint()?, &lower.solve(matrix, values)?)
                    }
                    System::Lu { pivots, of_adjoint } => {
                        RowOrder::of(&self.checked_pivots(pivots, 1)?, rows)?.solve(matrix, values, of_adjoint)
                    }
                    System::Ldl { pivots, hermitian } => {
                        let pivots = self.checked_pivots(pivots, -(rows as i64))?;
                        Ok(packed_by(Job::SolveLdl { hermitian }, &[matrix, values, &pivots])?.remove(0))
                    }
                    System::LeastSquares(options) => self.least_squares(values, options),
                }
            })
        })
    }

    /// The inverse of each square matrix. See [`crate::Tensor::inv`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, its last two axes differ in size, or a matrix is singular.
    #[track_caller]
    #[doc(alias = "inverse")]
    pub fn inv(&self) -> Result<DynTensor> {
        op("inv", || {
            let matrix = self.wide_squares()?;
            self.invertible(&matrix)?.solver().solve(&matrix, &self.wide_identity()?)?.rounded_for(self.dtype())
        })
    }

    /// The inverses of the matrices that have these lower Cholesky factors. See [`crate::Tensor::cholesky_inverse`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, or its last two axes differ in size.
    #[track_caller]
    pub fn cholesky_inverse(&self) -> Result<DynTensor> {
        op("cholesky_inverse", || {
            let inverse = Solver::Triangular(Triangle::Lower).solve(&self.wide_squares()?, &self.wide_identity()?)?;
            inverse.adjoint()?.matmul(&inverse)?.rounded_for(self.dtype())
        })
    }

    pub(super) fn wide_identity(&self) -> Result<DynTensor> {
        DynTensor::eye(self.size(-1)?, self.size(-1)?, DType::F64, self.device())
    }

    /// The inverse of the matrix whose rows are the first `leading` axes. See [`crate::Tensor::tensorinv`].
    ///
    /// # Errors
    /// As for [`DynTensor::inv`], and if those axes have not as many elements as the others.
    #[track_caller]
    pub fn tensorinv(&self, leading: usize) -> Result<DynTensor> {
        op("tensorinv", || {
            let inverse = self.as_one_square(leading)?.inv()?;
            inverse.reshaped(&[&self.shape()[leading..], &self.shape()[..leading]].concat())
        })
    }

    /// The `x` whose contraction with this tensor's last axes is `values`. See [`crate::Tensor::tensorsolve`].
    ///
    /// # Errors
    /// As for [`DynTensor::tensorinv`], and if this tensor's shape does not start with that of `values`.
    #[track_caller]
    pub fn tensorsolve(&self, values: &DynTensor) -> Result<DynTensor> {
        op("tensorsolve", || {
            let (own, given) = (self.describe(), values.describe());
            ensure!(self.shape().starts_with(values.shape()), Shape, "{own} must start with the values' axes, {given}");
            let solution = self.as_one_square(values.rank())?.solve(&values.reshaped(&[values.numel()])?)?;
            solution.reshaped(&self.shape()[values.rank()..])
        })
    }

    fn as_one_square(&self, leading: usize) -> Result<DynTensor> {
        let own = self.describe();
        ensure!(leading <= self.rank(), Shape, "{own} has fewer than {leading} axes");
        let (rows, columns) = (element_count(&self.shape()[..leading])?, element_count(&self.shape()[leading..])?);
        ensure!(
            rows == columns,
            Shape,
            "the first {leading} axes of {own} have {rows} elements, but the rest have {columns}"
        );
        self.reshaped(&[rows, columns])
    }
}
