//! Ranks, pseudo-inverses, and the leading singular vectors of large matrices.

use super::{Batch, Left, Middle, Right};
use crate::backend::Device;
use crate::base::{Float, Int, Kind, Result};
use crate::raw::{DynTensor, MatrixNorm, RankOptions, Rng};
use crate::shape::{Axes, Dim, Dims, Matrices};
use crate::tensor::{Tensor, bounds::Inexact};

type Singular<K, D, Inner, Dev> = (Left<K, D, Inner, Dev>, Middle<Float, D, Inner, Dev>, Right<K, D, Inner, Dev>);

/// These need the `linalg` feature. They compute in f64 whatever the precision, and round once.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The pseudo-inverse of each matrix: `(.., M, N)` gives `(.., N, M)`.
    ///
    /// Singular values within rounding of zero are left out, as [`RankOptions`] says. The gradient is that among
    /// matrices of the same rank, and holds at equal singular values.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![[1.0, 1.0], [1.0, 1.0]].pinv()?, tensor![[0.25, 0.25], [0.25, 0.25]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an element is not finite, or the iteration does not converge.
    #[track_caller]
    #[doc(alias = "pinverse")]
    pub fn pinv(&self) -> Result<Tensor<K, D::Transposed, Dev>>
    where
        K: Inexact,
        D: Matrices,
    {
        self.pinv_with(&RankOptions::new())
    }

    /// As [`Tensor::pinv`], with a choice of the singular values that count as zero.
    ///
    /// ```
    /// # use dimwise::{options::RankOptions, prelude::*};
    /// let inverse = tensor![[2.0, 0.0], [0.0, 0.1]].pinv_with(&RankOptions::new().atol(0.5))?;
    /// assert_close!(inverse, tensor![[0.5, 0.0], [0.0, 0.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::pinv`], and if a tolerance does not fit the batch, or a Hermitian matrix is not square.
    #[track_caller]
    pub fn pinv_with(&self, options: &RankOptions) -> Result<Tensor<K, D::Transposed, Dev>>
    where
        K: Inexact,
        D: Matrices,
    {
        Tensor::try_wrap(self.raw.pinv_with(options), self.dims.transposed())
    }

    /// How many singular values of each matrix are beyond rounding: `(.., M, N)` gives `(..)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1.0, 2.0], [2.0, 4.0]].matrix_rank()?.item::<i64>()?, 1);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an element is not finite, or the iteration does not converge.
    #[track_caller]
    pub fn matrix_rank(&self) -> Result<Tensor<Int, Batch<D>, Dev>>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
    {
        self.matrix_rank_with(&RankOptions::new())
    }

    /// As [`Tensor::matrix_rank`], with a choice of the singular values that count as zero.
    ///
    /// ```
    /// # use dimwise::{options::RankOptions, prelude::*};
    /// assert_eq!(tensor![[2.0, 0.0], [0.0, 0.1]].matrix_rank_with(&RankOptions::new().atol(0.5))?.item::<i64>()?, 1);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::pinv_with`].
    #[track_caller]
    pub fn matrix_rank_with(&self, options: &RankOptions) -> Result<Tensor<Int, Batch<D>, Dev>>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
    {
        Tensor::try_wrap(self.raw.matrix_rank_with(options), self.dims.lead().lead())
    }

    /// The norm of each matrix times that of its inverse: `(.., M, N)` gives `(..)`. PyTorch's default is `Spectral`.
    ///
    /// That and `MinSingular` are ratios of singular values, so they take any shape. In the others a singular matrix
    /// gives infinity.
    ///
    /// ```
    /// # use dimwise::{options::MatrixNorm, prelude::*};
    /// assert_eq!(tensor![[4.0, 0.0], [0.0, 0.5]].cond(MatrixNorm::Spectral)?.item::<f32>()?, 8.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::pinv`], and if the norm needs an inverse and the last two axes differ in size.
    #[track_caller]
    pub fn cond(&self, norm: MatrixNorm) -> Result<Tensor<Float, Batch<D>, Dev>>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
    {
        Tensor::try_wrap(self.raw.cond(norm), self.dims.lead().lead())
    }

    /// About the largest parts of the [`svd`](Tensor::svd), as many as `rank` is long, from a random projection.
    ///
    /// The shapes are those of `svd`, so the last part is `vh`, where PyTorch gives `v`. It is exact for a matrix of
    /// that rank. Otherwise ask for a few more values than you need. More `iterations` are more accurate, and PyTorch's
    /// default is 2.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let matrix = tensor![1.0, 2.0, 2.0].outer(&tensor![3.0, 4.0]);
    /// let (u, s, vh) = matrix.svd_lowrank(One, 2, &mut Rng::new(0))?;
    /// assert_close!(s, tensor![15.0].with_axis(Last, One));
    /// assert_close!((u * s).matmul(&vh), matrix);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::pinv`], and if `rank` is longer than the rows or the columns.
    #[track_caller]
    pub fn svd_lowrank<Inner: Dim>(
        &self,
        rank: Inner,
        iterations: usize,
        rng: &mut Rng,
    ) -> Result<Singular<K, D, Inner, Dev>>
    where
        K: Inexact,
        D: Matrices,
    {
        Ok(self.singular(self.raw.svd_lowrank(rank.size(), iterations, rng)?, rank))
    }

    /// Principal components: [`Tensor::svd_lowrank`] once each column's mean is taken from it. The rows of `vh` are the
    /// directions.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let points = tensor![[7.0, 6.0], [10.0, 10.0], [13.0, 14.0]];
    /// let (_, _, directions) = points.pca_lowrank(Const::<1>, 2, &mut Rng::new(0))?;
    /// assert_close!(directions.abs(), tensor![[0.6, 0.8]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::svd_lowrank`].
    #[track_caller]
    pub fn pca_lowrank<Inner: Dim>(
        &self,
        rank: Inner,
        iterations: usize,
        rng: &mut Rng,
    ) -> Result<Singular<K, D, Inner, Dev>>
    where
        K: Inexact,
        D: Matrices,
    {
        Ok(self.singular(self.raw.pca_lowrank(rank.size(), iterations, rng)?, rank))
    }

    fn singular<Inner: Dim>(
        &self,
        (u, s, vh): (DynTensor, DynTensor, DynTensor),
        inner: Inner,
    ) -> Singular<K, D, Inner, Dev>
    where
        D: Matrices,
    {
        let (left, middle, right) = self.dims.factors(inner);
        (Tensor::typed(u, left), Tensor::typed(s, middle), Tensor::typed(vh, right))
    }
}
