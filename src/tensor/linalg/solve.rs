//! Linear systems and inverses.

use super::factor::Pivots;
use crate::backend::Device;
use crate::base::{Kind, Result};
use crate::raw::{RankOptions, System, Triangle, op};
use crate::shape::{Concat, Dims, Labels, Matrices, Solves, Square};
use crate::tensor::{Tensor, bounds::Inexact};

/// These need the `linalg` feature. They compute in f64 whatever the precision, and round once.
///
/// In every solve, `self` is the matrix or its factors, and the shapes are those of [`Tensor::solve`].
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The `x` for which `self.matmul(&x)` is `values`. It is quicker and more accurate than using the inverse.
    ///
    /// `(.., Row, Column)` with a vector `(Row,)` gives `(.., Column)`, and with `(.., Row, M)` gives
    /// `(.., Column, M)`. The leading axes broadcast. The ranks alone decide, so give a batch of vectors a last axis of
    /// [`One`](crate::One).
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Node }
    /// let matrix = tensor![[1.0, 5.0], [2.0, 4.0]].with_dims((Node, Prime(Node)))?;
    /// let x = matrix.solve(&tensor![11.0, 10.0].with_axis(Last, Node))?;
    /// assert_eq!((x.dims(), x.to_vec::<f32>()?), ((Prime(Node(2)),), vec![1.0, 2.0]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::lu_factor`].
    ///
    /// # Panics
    /// If an axis of `values` differs in size from the one that it matches.
    #[track_caller]
    pub fn solve<Inverse: Solves<D, Rhs, Solution = Out>, Rhs: Dims, Out: Dims>(
        &self,
        values: &Tensor<K, Rhs, Dev>,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        D: Square<Inverse = Inverse>,
    {
        self.solved(System::Square, self.dims.inverse(), self.dims, values)
    }

    /// As [`Tensor::solve`], for one triangle of each matrix. A zero on its diagonal gives infinities or NaN.
    ///
    /// For `x · a = b`, solve the adjoint of `a` for that of `b`, and take the adjoint of the result.
    ///
    /// ```
    /// # use dimwise::{options::Triangle, prelude::*};
    /// let x = tensor![[2.0, 99.0], [1.0, 4.0]].solve_triangular(&tensor![2.0, 9.0], Triangle::Lower)?;
    /// assert_eq!(x.to_vec::<f32>()?, [1.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the last two axes differ in size.
    ///
    /// # Panics
    /// As for [`Tensor::solve`].
    #[track_caller]
    #[doc(alias = "triangular_solve")]
    pub fn solve_triangular<Inverse: Solves<D, Rhs, Solution = Out>, Rhs: Dims, Out: Dims>(
        &self,
        values: &Tensor<K, Rhs, Dev>,
        triangle: Triangle,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        D: Square<Inverse = Inverse>,
    {
        self.solved(System::Triangular(triangle), self.dims.inverse(), self.dims, values)
    }

    /// Solves the matrices of which these are the lower [Cholesky](Tensor::cholesky) factors.
    ///
    /// PyTorch has the operands the other way round. Only the lower triangle is read, and only it has a gradient.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let lower = tensor![[4.0, 2.0], [2.0, 10.0]].cholesky()?;
    /// assert_close!(lower.cholesky_solve(&tensor![8.0, 22.0])?, tensor![1.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the last two axes differ in size.
    ///
    /// # Panics
    /// As for [`Tensor::solve`].
    #[track_caller]
    pub fn cholesky_solve<Inverse: Solves<D, Rhs, Solution = Out>, Rhs: Dims, Out: Dims>(
        &self,
        values: &Tensor<K, Rhs, Dev>,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        D: Square<Inverse = Inverse>,
    {
        self.solved(System::Cholesky, self.dims.inverse(), self.dims, values)
    }

    /// Solves the matrices for which [`Tensor::lu_factor`] gave these factors and `pivots`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, pivots) = tensor![[1.0, 5.0], [2.0, 4.0]].lu_factor()?;
    /// assert_close!(packed.lu_solve(&pivots, &tensor![11.0, 10.0])?, tensor![1.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the pivots have other sizes or one names no row, or the last two axes differ in size.
    ///
    /// # Panics
    /// As for [`Tensor::solve`].
    #[track_caller]
    pub fn lu_solve<Inverse: Solves<D, Rhs, Solution = Out>, Rhs: Dims, Out: Dims>(
        &self,
        pivots: &Pivots<D, Dev>,
        values: &Tensor<K, Rhs, Dev>,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        D: Square<Inverse = Inverse>,
    {
        self.solved(System::Lu { pivots: &pivots.raw, of_adjoint: false }, self.dims.inverse(), self.dims, values)
    }

    /// As [`Tensor::lu_solve`], for the adjoints of those matrices. So the values run along `Column`, and the result
    /// along `Row`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, pivots) = tensor![[1.0, 5.0], [2.0, 4.0]].lu_factor()?;
    /// assert_close!(packed.lu_solve_adjoint(&pivots, &tensor![5.0, 13.0])?, tensor![1.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::lu_solve`].
    ///
    /// # Panics
    /// As for [`Tensor::solve`].
    #[track_caller]
    pub fn lu_solve_adjoint<Adjoint: Dims, Rhs: Dims, Out: Dims>(
        &self,
        pivots: &Pivots<D, Dev>,
        values: &Tensor<K, Rhs, Dev>,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        D: Square<Inverse = Adjoint> + Solves<Adjoint, Rhs, Solution = Out>,
    {
        self.solved(System::Lu { pivots: &pivots.raw, of_adjoint: true }, self.dims, self.dims.inverse(), values)
    }

    /// Solves the matrices for which [`Tensor::ldl_factor`] gave these factors and `pivots`, with the same `hermitian`.
    ///
    /// It has no gradient either. Pivots that no factorisation gives make the result NaN.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, pivots) = tensor![[0.0, 2.0], [2.0, 0.0]].ldl_factor(false)?;
    /// assert_close!(packed.ldl_solve(&pivots, &tensor![4.0, 2.0], false)?, tensor![1.0, 2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::lu_solve`].
    ///
    /// # Panics
    /// As for [`Tensor::solve`].
    #[track_caller]
    pub fn ldl_solve<Inverse: Solves<D, Rhs, Solution = Out>, Rhs: Dims, Out: Dims>(
        &self,
        pivots: &Pivots<D, Dev>,
        values: &Tensor<K, Rhs, Dev>,
        hermitian: bool,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        D: Square<Inverse = Inverse>,
    {
        self.solved(System::Ldl { pivots: &pivots.raw, hermitian }, self.dims.inverse(), self.dims, values)
    }

    /// The `x` that brings `self.matmul(&x)` nearest to `values`, and the shortest one if there are many.
    ///
    /// The matrices may have any shape and rank. This is their [`pinv`](Tensor::pinv) times `values`, and has its
    /// gradient.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let design = tensor![[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]];
    /// assert_close!(design.lstsq(&tensor![0.0, 4.0, 2.0])?, tensor![1.0, 1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::pinv`].
    ///
    /// # Panics
    /// As for [`Tensor::solve`].
    #[track_caller]
    pub fn lstsq<Inverse: Solves<D, Rhs, Solution = Out>, Rhs: Dims, Out: Dims>(
        &self,
        values: &Tensor<K, Rhs, Dev>,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        D: Matrices<Transposed = Inverse>,
    {
        self.lstsq_with(values, &RankOptions::new())
    }

    /// As [`Tensor::lstsq`], with a choice of the singular values that count as zero.
    ///
    /// ```
    /// # use dimwise::{options::RankOptions, prelude::*};
    /// let x = tensor![[2.0, 0.0], [0.0, 1e-3]].lstsq_with(&tensor![2.0, 1.0], &RankOptions::new().rtol(0.01))?;
    /// assert_close!(x, tensor![1.0, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::pinv_with`].
    ///
    /// # Panics
    /// As for [`Tensor::solve`].
    #[track_caller]
    pub fn lstsq_with<Inverse: Solves<D, Rhs, Solution = Out>, Rhs: Dims, Out: Dims>(
        &self,
        values: &Tensor<K, Rhs, Dev>,
        options: &RankOptions,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        D: Matrices<Transposed = Inverse>,
    {
        self.solved(System::LeastSquares(options), self.dims.transposed(), self.dims, values)
    }

    #[track_caller]
    fn solved<Inverse: Solves<Matrix, Rhs>, Matrix, Rhs: Dims>(
        &self,
        system: System,
        inverse: Inverse,
        matrix: Matrix,
        values: &Tensor<K, Rhs, Dev>,
    ) -> Result<Tensor<K, Inverse::Solution, Dev>> {
        let dims = inverse.solution(system.op(), matrix, values.dims);
        Tensor::try_wrap(self.raw.solved(system, self.try_meet(system.op(), values)?, Rhs::RANK == 1), dims)
    }

    /// The inverse of each square matrix: `(.., Row, Column)` gives `(.., Column, Row)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[2.0, 1.0], [1.0, 1.0]].inv()?.to_vec::<f32>()?, [1.0, -1.0, -1.0, 2.0]);
    /// assert!(tensor![[1.0, 2.0], [2.0, 4.0]].inv().is_err());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::lu_factor`].
    #[track_caller]
    #[doc(alias = "inverse")]
    pub fn inv<Inverse: Dims>(&self) -> Result<Tensor<K, Inverse, Dev>>
    where
        K: Inexact,
        D: Square<Inverse = Inverse>,
    {
        Tensor::try_wrap(self.raw.inv(), self.dims.inverse())
    }

    /// The inverses of the matrices of which these are the lower [Cholesky](Tensor::cholesky) factors.
    ///
    /// `(.., Row, Column)` gives `(.., Column, Row)`. Only the lower triangle is read, and only it has a gradient.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let matrix = tensor![[4.0, 2.0], [2.0, 10.0]];
    /// assert_close!(matrix.cholesky()?.cholesky_inverse(), matrix.inv()?);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the last two axes differ in size.
    #[track_caller]
    pub fn cholesky_inverse<Inverse: Dims>(&self) -> Tensor<K, Inverse, Dev>
    where
        K: Inexact,
        D: Square<Inverse = Inverse>,
    {
        Tensor::wrap(self.raw.cholesky_inverse(), self.dims.inverse())
    }

    /// The inverse of this tensor as one matrix, from the leading axes `rows` to the remaining ones, `columns`.
    ///
    /// The result has the axes of `columns`, and then those of `rows`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { A, B, C }
    /// let tensor = (Float::eye((Dyn(6), Dyn(6)), &Cpu) * 2.0).reshape((A(2), B(3), C(6)));
    /// let inverse = tensor.tensorinv((A, B), (C,))?;
    /// assert_eq!((inverse.dims(), inverse.sum_all().item::<f32>()?), ((C(6), A(2), B(3)), 3.0));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the two groups differ in their number of elements, a given size is another, or the matrix is singular.
    #[track_caller]
    pub fn tensorinv<Rows, Columns>(
        &self,
        rows: impl Labels<Dims = Rows>,
        columns: impl Labels<Dims = Columns>,
    ) -> Result<Tensor<K, Columns::Joined, Dev>>
    where
        K: Inexact,
        Rows: Concat<Columns, Joined = D>,
        Columns: Concat<Rows>,
    {
        let (leading, rest) = self.shape().split_at(Rows::RANK);
        let dims = op("tensorinv", || Ok(columns.fit_shape(rest)?.concat(rows.fit_shape(leading)?)))?;
        Tensor::try_wrap(self.raw.tensorinv(Rows::RANK), dims)
    }

    /// The `x` with the axes `unknowns` whose contraction with this tensor over them is `values`.
    ///
    /// This tensor has the axes of `values`, and then those of `unknowns`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { A, B, C }
    /// let tensor = (Float::eye((Dyn(6), Dyn(6)), &Cpu) * 2.0).reshape((C(6), A(2), B(3)));
    /// let x = tensor.tensorsolve(&Float::ones((C(6),), &Cpu), (A, B))?;
    /// assert_close!(x, Float::full((A(2), B(3)), 0.5, &Cpu));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::tensorinv`], and if an axis of `values` has another size.
    #[track_caller]
    pub fn tensorsolve<Rhs, Out: Dims>(
        &self,
        values: &Tensor<K, Rhs, Dev>,
        unknowns: impl Labels<Dims = Out>,
    ) -> Result<Tensor<K, Out, Dev>>
    where
        K: Inexact,
        Rhs: Concat<Out, Joined = D>,
    {
        let dims = op("tensorsolve", || unknowns.fit_shape(&self.shape()[Rhs::RANK..]))?;
        Tensor::try_wrap(self.raw.tensorsolve(self.try_meet("tensorsolve", values)?), dims)
    }
}
