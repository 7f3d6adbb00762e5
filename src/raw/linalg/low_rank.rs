//! Ranks, pseudo-inverses, and the leading singular vectors of large matrices.

use crate::{
    backend::Decomposition,
    base::{Class, DType, FloatType, Result, ShapeText, ensure},
    raw::{
        DynTensor, Rng, op,
        primitive::factor::{Decomposed, Spectral},
    },
};

/// The most that `rtol` grows to by default. In f32 it would pass 0.1 at a million rows, and in bf16 reach 1 at 128.
const MOST_USUAL_RTOL: f64 = 1e-4;

/// Which singular values count as zero: those up to `atol`, or up to `rtol` times the largest.
///
/// By default `atol` is zero. `rtol` is then the precision's epsilon times the longer side, up to 1e-4, or in half
/// precision the epsilon alone. With an `atol`, the default `rtol` is zero.
///
/// ```
/// # use dimwise::{options::RankOptions, prelude::*};
/// let matrix = tensor![[1.0, 0.0], [0.0, 0.001]];
/// assert_eq!(matrix.matrix_rank_with(&RankOptions::new().rtol(0.01))?.item::<i64>()?, 1);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RankOptions {
    atol: Option<Tolerance>,
    rtol: Option<Tolerance>,
    hermitian: bool,
}

#[derive(Clone, Debug)]
enum Tolerance {
    Shared(f64),
    Each(DynTensor),
}

impl RankOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the absolute tolerance.
    pub fn atol(self, atol: f64) -> Self {
        Self { atol: Some(Tolerance::Shared(atol)), ..self }
    }

    /// Sets the relative tolerance.
    #[doc(alias = "rcond")]
    pub fn rtol(self, rtol: f64) -> Self {
        Self { rtol: Some(Tolerance::Shared(rtol)), ..self }
    }

    /// Sets an absolute tolerance for each matrix, from a `Float` tensor that broadcasts to the batch.
    pub fn atol_each(self, atol: impl Into<DynTensor>) -> Self {
        Self { atol: Some(Tolerance::Each(atol.into())), ..self }
    }

    /// Sets a relative tolerance for each matrix, from a `Float` tensor that broadcasts to the batch.
    pub fn rtol_each(self, rtol: impl Into<DynTensor>) -> Self {
        Self { rtol: Some(Tolerance::Each(rtol.into())), ..self }
    }

    /// Says that the matrices are Hermitian, which is quicker. Only their lower triangles are then decomposed.
    pub fn hermitian(self) -> Self {
        Self { hermitian: true, ..self }
    }
}

impl Tolerance {
    /// One for each of these matrices, as `(.., 1, 1)`.
    fn beside(&self, matrices: &DynTensor) -> Result<DynTensor> {
        match self {
            Tolerance::Shared(value) => DynTensor::full(&[], *value, DType::F64, matrices.device()),
            Tolerance::Each(values) => {
                values.require("a tolerance", &[Class::Float])?;
                values.require_broadcast_to(ShapeText::unnamed(&matrices.shape()[..matrices.rank() - 2]))?;
                values.detach().in_precision(DType::F64)?.unsqueeze(-1)?.unsqueeze(-1)
            }
        }
    }
}

impl DynTensor {
    /// The rank of each matrix. See [`crate::Tensor::matrix_rank`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`].
    #[track_caller]
    pub fn matrix_rank(&self) -> Result<DynTensor> {
        self.matrix_rank_with(&RankOptions::new())
    }

    /// As [`DynTensor::matrix_rank`], with a choice of the singular values that count as zero.
    ///
    /// # Errors
    /// As for [`DynTensor::pinv_with`].
    #[track_caller]
    pub fn matrix_rank_with(&self, options: &RankOptions) -> Result<DynTensor> {
        op("matrix_rank", || self.truncated(&self.finite_matrices()?, options)?.1.to_int()?.sum(&[-2, -1]))
    }

    /// The pseudo-inverse of each matrix. See [`crate::Tensor::pinv`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`].
    #[track_caller]
    #[doc(alias = "pinverse")]
    pub fn pinv(&self) -> Result<DynTensor> {
        self.pinv_with(&RankOptions::new())
    }

    /// As [`DynTensor::pinv`], with a choice of the singular values that count as zero.
    ///
    /// # Errors
    /// As for [`DynTensor::svd`], and if a tolerance does not fit the batch, or a Hermitian matrix is not square.
    #[track_caller]
    pub fn pinv_with(&self, options: &RankOptions) -> Result<DynTensor> {
        op("pinv", || {
            let matrices = self.finite_matrices()?;
            pseudo_inverse(&matrices, &self.inverse_factors(&matrices, options)?)?.rounded_for(self.dtype())
        })
    }

    /// The pseudo-inverse times `values`, which are widened.
    pub(super) fn least_squares(&self, values: &DynTensor, options: &RankOptions) -> Result<DynTensor> {
        let matrices = self.finite_matrices()?;
        let factors = self.inverse_factors(&matrices, options)?;
        // The rounding of the pseudo-inverse itself would leave a residual that grows with the condition number.
        let solution = factors[0].matmul(&factors[1].matmul(&values.detach())?)?;
        let with_rules = pseudo_inverse(&matrices, &factors)?.matmul(values)?;
        with_rules.sub(with_rules.detach())?.add(solution)
    }

    /// `V · S⁺` and `Uᴴ`, untracked, of `matrices`, which are this tensor widened.
    fn inverse_factors(&self, matrices: &DynTensor, options: &RankOptions) -> Result<[DynTensor; 2]> {
        let (Decomposed { left, values, right }, is_kept) = self.truncated(matrices, options)?;
        Ok([right.div(is_kept.if_else(values, f64::INFINITY)?)?, left.adjoint()?])
    }

    /// The untracked parts of `matrices`, which are this tensor widened, and whether each value counts.
    fn truncated(&self, matrices: &DynTensor, options: &RankOptions) -> Result<(Decomposed, DynTensor)> {
        let parts = if options.hermitian {
            self.require_square()?;
            let parts = self.decomposed(Decomposition::Symmetric, &matrices.detach())?;
            Decomposed { right: parts.left.clone(), ..parts }
        } else {
            self.singular(&matrices.detach())?
        };
        let atol = options.atol.as_ref().unwrap_or(&Tolerance::Shared(0.0)).beside(self)?;
        let (epsilon, longer) = (self.dtype().epsilon(), self.size(-2)?.max(self.size(-1)?));
        let usual = (epsilon * longer as f64).min(MOST_USUAL_RTOL).max(epsilon);
        let rtol = options
            .rtol
            .as_ref()
            .map_or_else(|| atol.le(0.0)?.cast(DType::F64)?.mul(usual), |rtol| rtol.beside(self))?;
        let sizes = parts.values.abs()?;
        let largest = if sizes.size(-1)? == 0 { sizes.clone() } else { sizes.amax_keep(&[-1])? };
        Ok((parts, sizes.gt(largest.mul(rtol)?.maximum(atol)?)?))
    }

    /// `(u, s, vh)` with about the `rank` largest values of each matrix. See [`crate::Tensor::svd_lowrank`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd`], and if `rank` is more than the rows or the columns.
    #[track_caller]
    pub fn svd_lowrank(
        &self,
        rank: usize,
        iterations: usize,
        rng: &mut Rng,
    ) -> Result<(DynTensor, DynTensor, DynTensor)> {
        op("svd_lowrank", || self.sketched(&self.finite_matrices()?, rank, iterations, rng))
    }

    /// As [`DynTensor::svd_lowrank`], once each column's mean is taken from it. See [`crate::Tensor::pca_lowrank`].
    ///
    /// # Errors
    /// As for [`DynTensor::svd_lowrank`].
    #[track_caller]
    pub fn pca_lowrank(
        &self,
        rank: usize,
        iterations: usize,
        rng: &mut Rng,
    ) -> Result<(DynTensor, DynTensor, DynTensor)> {
        op("pca_lowrank", || {
            let matrices = self.finite_matrices()?;
            self.sketched(&matrices.sub(matrices.mean_keep(&[-2])?)?, rank, iterations, rng)
        })
    }

    /// The randomised subspace iteration of Halko, Martinsson and Tropp.
    fn sketched(
        &self,
        matrices: &DynTensor,
        rank: usize,
        iterations: usize,
        rng: &mut Rng,
    ) -> Result<(DynTensor, DynTensor, DynTensor)> {
        let (columns, most, own) = (self.size(-1)?, self.size(-2)?.min(self.size(-1)?), self.describe());
        ensure!(rank <= most, Shape, "the matrices of {own} have {most} singular values, so the rank cannot be {rank}");
        let basis_of = |image: DynTensor| self.decomposed(Decomposition::Qr, &image).map(|parts| parts.left);
        let mut basis =
            basis_of(matrices.matmul(&DynTensor::randn(&[columns, rank], FloatType::F64, rng, self.device())?)?)?;
        for _ in 0..iterations {
            basis = basis_of(matrices.matmul(&basis_of(basis.adjoint()?.matmul(matrices)?.adjoint()?)?)?)?;
        }
        let within = self.singular(&basis.adjoint()?.matmul(matrices)?)?;
        self.rounded_svd(Decomposed { left: basis.matmul(&within.left)?, ..within })
    }
}

/// The product of `factors`, as the pseudo-inverse of `matrices`.
fn pseudo_inverse(matrices: &DynTensor, factors: &[DynTensor; 2]) -> Result<DynTensor> {
    let inverse = factors[0].matmul(&factors[1])?;
    if matrices.size(-2)? <= matrices.size(-1)? {
        return Spectral::PseudoInverse.of(matrices, &inverse);
    }
    Spectral::PseudoInverse.of(&matrices.adjoint()?, &inverse.adjoint()?)?.adjoint()
}
