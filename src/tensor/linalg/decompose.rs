//! Decompositions with an orthogonal factor, and eigenvalues.

use super::{ColumnTwin, Left, Middle, Right, RowTwin, last_axis};
use crate::backend::Device;
use crate::base::{Complex, Kind, Result};
use crate::raw::Triangle;
use crate::shape::{Axes, Dim, Dims, Label, Matrices, Square};
use crate::tensor::{Tensor, bounds::Inexact};

/// These need the `linalg` feature. They compute in f64 whatever the precision, and round once.
///
/// Each takes a name for the new axis between the factors, whose size is the lesser of the rows and the columns. The
/// sign or phase of each vector is arbitrary, and may not be PyTorch's.
///
/// # Equal values
/// Two values count as equal if their gap is lost in rounding: about 1e-10 of their size in f64, and 2e-6 in f32. Their
/// vectors are then any basis of a plane and have no derivative, so a gradient that passes through one of them is NaN.
/// Slice them off first, as a truncation does, and the gradient through the others is right.
///
/// A function of the values alone has its gradient at equal values too. If it tells them apart, as the largest does, it
/// has a corner there, and gets one of its slopes, like `max`. Its second derivative uses the vectors, so that is NaN.
#[allow(clippy::type_complexity, reason = "the parts are a tuple, as in PyTorch")]
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The singular value decomposition `u · diag(s) · vh` of each matrix, with `s` descending.
    ///
    /// `(.., M, N)` gives `(.., M, Inner)`, `(.., Inner)` and `(.., Inner, N)`. Unless the matrix is square, a
    /// value of zero counts as one of several [equal values](Tensor#equal-values).
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Bond }
    /// let matrix = tensor![[0.0, 2.0, 0.0], [3.0, 0.0, 0.0]];
    /// let (u, s, vh) = matrix.svd(Bond)?;
    /// assert_close!(s, tensor![3.0, 2.0].with_axis(Last, Bond));
    /// assert_close!((u * s).matmul(&vh), matrix);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an element is not finite, the iteration does not converge, or `inner` has a size and it is another.
    #[track_caller]
    #[doc(alias = "svdvals")]
    pub fn svd<Inner: Dim>(
        &self,
        inner: impl Label<Dim = Inner>,
    ) -> Result<(Left<K, D, Inner, Dev>, Middle<K::Real, D, Inner, Dev>, Right<K, D, Inner, Dev>)>
    where
        K: Inexact,
        D: Matrices,
    {
        let (u, s, vh) = self.raw.svd()?;
        let (left, middle, right) = self.dims.factors(last_axis("svd", &u, inner)?);
        Ok((Tensor::typed(u, left), Tensor::typed(s, middle), Tensor::typed(vh, right)))
    }

    /// As [`Tensor::svd`], with vectors added to make `u` and `vh` square.
    ///
    /// `(.., M, N)` gives `(.., M, M')`, `(.., Inner)` and `(.., N', N)`, where a prime marks a [twin](crate::Prime).
    /// The added vectors are any basis of what remains, so only what does not depend on that choice has a meaningful
    /// gradient.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (u, s, _) = tensor![[3.0], [4.0]].svd_full(One)?;
    /// assert_close!(u.abs(), tensor![[0.6, 0.8], [0.8, 0.6]]);
    /// assert_eq!(s.to_vec::<f32>()?, [5.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::svd`].
    #[track_caller]
    #[doc(alias = "full_matrices")]
    pub fn svd_full<Inner: Dim>(
        &self,
        inner: impl Label<Dim = Inner>,
    ) -> Result<(Left<K, D, RowTwin<D>, Dev>, Middle<K::Real, D, Inner, Dev>, Right<K, D, ColumnTwin<D>, Dev>)>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
    {
        let (u, s, vh) = self.raw.svd_full()?;
        let (left, right) =
            (self.dims.factors(self.dims.lead().last().twin()).0, self.dims.factors(self.dims.last().twin()).2);
        let middle = self.dims.factors(last_axis("svd_full", &s, inner)?).1;
        Ok((Tensor::typed(u, left), Tensor::typed(s, middle), Tensor::typed(vh, right)))
    }

    /// Each matrix as `q · r`, where `q` has orthonormal columns and `r` is upper triangular.
    ///
    /// `(.., M, N)` gives `(.., M, Inner)` and `(.., Inner, N)`. A column that depends on those before it
    /// has no direction of its own, so a gradient through it is NaN.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (q, r) = tensor![[3.0], [4.0]].qr(One)?;
    /// assert_eq!(r.abs().item::<f32>()?, 5.0);
    /// assert_close!(q.matmul(&r), tensor![[3.0], [4.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::svd`].
    #[track_caller]
    pub fn qr<Inner: Dim>(
        &self,
        inner: impl Label<Dim = Inner>,
    ) -> Result<(Left<K, D, Inner, Dev>, Right<K, D, Inner, Dev>)>
    where
        K: Inexact,
        D: Matrices,
    {
        let (q, r) = self.raw.qr()?;
        let (left, _, right) = self.dims.factors(last_axis("qr", &q, inner)?);
        Ok((Tensor::typed(q, left), Tensor::typed(r, right)))
    }

    /// As [`Tensor::qr`], with columns added to make `q` square, as in [`Tensor::svd_full`], and rows of zeros added to
    /// `r`.
    ///
    /// `(.., M, N)` gives `(.., M, M')` and `(.., M', N)`, where `M'` is the [twin](crate::Prime) of `M`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (q, r) = tensor![[3.0], [4.0]].qr_full()?;
    /// assert_close!(q.abs(), tensor![[0.6, 0.8], [0.8, 0.6]]);
    /// assert_close!(r.abs(), tensor![[5.0], [0.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an element is not finite.
    #[track_caller]
    #[doc(alias = "complete")]
    pub fn qr_full(&self) -> Result<(Left<K, D, RowTwin<D>, Dev>, Right<K, D, RowTwin<D>, Dev>)>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
    {
        let (q, r) = self.raw.qr_full()?;
        let (left, _, right) = self.dims.factors(self.dims.lead().last().twin());
        Ok((Tensor::typed(q, left), Tensor::typed(r, right)))
    }

    /// The eigenvalues of each symmetric or Hermitian matrix, ascending, and its eigenvectors as columns.
    ///
    /// A [`Square`] `(.., Row, Column)` gives `(.., Inner)` and `(.., Row, Inner)`. A matrix that is neither
    /// stands for its mean with its adjoint; [`Tensor::eigh_of`] reads one triangle. For gradients, see
    /// [equal values](Tensor#equal-values).
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let matrix = tensor![[2.0, 1.0], [1.0, 2.0]];
    /// let (values, vectors) = matrix.eigh(Const::<2>)?;
    /// assert_close!(values, tensor![1.0, 3.0]);
    /// assert_close!(matrix.matmul(&vectors), &vectors * values);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::svd`], and if the last two axes differ in size.
    #[track_caller]
    #[doc(alias = "eigvalsh")]
    pub fn eigh<Inner: Dim>(
        &self,
        inner: impl Label<Dim = Inner>,
    ) -> Result<(Middle<K::Real, D, Inner, Dev>, Left<K, D, Inner, Dev>)>
    where
        K: Inexact,
        D: Square,
    {
        let (values, vectors) = self.raw.eigh()?;
        let (left, middle, _) = self.dims.factors(last_axis("eigh", &vectors, inner)?);
        Ok((Tensor::typed(values, middle), Tensor::typed(vectors, left)))
    }

    /// As [`Tensor::eigh`], for the Hermitian matrices that have this triangle. PyTorch's default is `Lower`.
    ///
    /// As in PyTorch, the gradient is that of a function of Hermitian matrices, so it is Hermitian itself.
    ///
    /// ```
    /// # use dimwise::{options::Triangle, prelude::*};
    /// let (values, _) = tensor![[2.0, 1.0], [99.0, 2.0]].eigh_of(Triangle::Upper, Const::<2>)?;
    /// assert_close!(values, tensor![1.0, 3.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::eigh`], and if the triangle leaves out the diagonal.
    #[track_caller]
    #[doc(alias = "UPLO")]
    pub fn eigh_of<Inner: Dim>(
        &self,
        triangle: Triangle,
        inner: impl Label<Dim = Inner>,
    ) -> Result<(Middle<K::Real, D, Inner, Dev>, Left<K, D, Inner, Dev>)>
    where
        K: Inexact,
        D: Square,
    {
        let (values, vectors) = self.raw.eigh_of(triangle)?;
        let (left, middle, _) = self.dims.factors(last_axis("eigh_of", &vectors, inner)?);
        Ok((Tensor::typed(values, middle), Tensor::typed(vectors, left)))
    }

    /// The `Complex` eigenvalues of each square matrix, in no set order, and its eigenvectors as columns of length 1.
    ///
    /// `(.., Row, Column)` gives `(.., Inner)` and `(.., Row, Inner)`. Those of a real matrix are real or come in
    /// conjugate pairs. The gradient needs independent vectors, and one through the vectors needs values that differ.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let turn = tensor![[0.0, -2.0], [2.0, 0.0]];
    /// let (values, vectors) = turn.eig(Const::<2>)?;
    /// assert_close!(values.imag().abs(), tensor![2.0, 2.0]);
    /// assert_close!(turn.to_complex().matmul(&vectors), &vectors * values);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::eigh`].
    #[track_caller]
    #[doc(alias = "eigvals")]
    pub fn eig<Inner: Dim>(
        &self,
        inner: impl Label<Dim = Inner>,
    ) -> Result<(Middle<Complex, D, Inner, Dev>, Left<Complex, D, Inner, Dev>)>
    where
        K: Inexact,
        D: Square,
    {
        let (values, vectors) = self.raw.eig()?;
        let (left, middle, _) = self.dims.factors(last_axis("eig", &vectors, inner)?);
        Ok((Tensor::typed(values, middle), Tensor::typed(vectors, left)))
    }

    /// The positive semidefinite square root of each such matrix. The shape stays.
    ///
    /// The lower triangle is decomposed, as in [`Tensor::eigh_of`]. The gradient holds at equal eigenvalues, unless
    /// they are zero.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![[5.0, 4.0], [4.0, 5.0]].matrix_sqrth()?, tensor![[2.0, 1.0], [1.0, 2.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::eigh`], and if an eigenvalue is negative by more than rounding explains.
    #[track_caller]
    pub fn matrix_sqrth(&self) -> Result<Self>
    where
        K: Inexact,
        D: Square,
    {
        Tensor::try_wrap(self.raw.matrix_sqrth(), self.dims)
    }

    /// Each matrix as `u · h`, where `u` has orthonormal columns and `h` is positive semidefinite: PyTorch's
    /// `linalg.polar`.
    ///
    /// `(.., M, N)` gives `(.., M, N')` and `(.., N', N)`, where `N'` is the [twin](crate::Prime) of `N`. The gradient
    /// holds at equal singular values, unless they are zero.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (u, h) = tensor![[0.0, -3.0], [2.0, 0.0]].polar_decomposition()?;
    /// assert_close!(u, tensor![[0.0, -1.0], [1.0, 0.0]]);
    /// assert_close!(h, tensor![[2.0, 0.0], [0.0, 3.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::svd`], and if there are more columns than rows.
    #[track_caller]
    #[doc(alias = "polar")]
    pub fn polar_decomposition(&self) -> Result<(Left<K, D, ColumnTwin<D>, Dev>, Right<K, D, ColumnTwin<D>, Dev>)>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
    {
        let (u, h) = self.raw.polar_decomposition()?;
        let (left, _, right) = self.dims.factors(self.dims.last().twin());
        Ok((Tensor::typed(u, left), Tensor::typed(h, right)))
    }
}
