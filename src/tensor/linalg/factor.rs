//! Triangular factorisations, and determinants.

use super::{Left, Middle, Right, RowTwin, last_axis};
use crate::backend::Device;
use crate::base::{Float, Int, Kind, Result};
use crate::raw::{DynTensor, op};
use crate::shape::{Axes, Dim, Dims, Label, Matrices, Square, With2};
use crate::tensor::{Tensor, bounds::Inexact, or_panic};

pub(super) type Pivots<D, Dev> = Tensor<Int, <D as Axes>::Lead, Dev>;
type Unpacked<K, D, Inner, Dev> =
    (Left<K, D, RowTwin<D>, Dev>, Tensor<K, With2<D, RowTwin<D>, Inner>, Dev>, Right<K, D, Inner, Dev>);

/// These need the `linalg` feature. They compute in f64 whatever the precision, and round once.
///
/// The last two axes are [`Square`]: an axis and its [twin](crate::Prime), or one axis twice.
///
/// A matrix counts as singular if elimination meets a pivot of exactly zero. One that is nearly so gives huge values.
#[allow(clippy::type_complexity, reason = "the parts are a tuple, as in PyTorch")]
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The lower triangular `l` for which `l.matmul(&l.adjoint())` is each positive definite matrix.
    ///
    /// The shape stays. Only the lower triangle is read. As in PyTorch, the gradient is that of a function of Hermitian
    /// matrices, so it is Hermitian itself. The upper factor is the adjoint of this one.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let lower = tensor![[4.0, 2.0], [2.0, 10.0]].cholesky()?;
    /// assert_eq!(lower.to_vec::<f32>()?, [2.0, 0.0, 1.0, 3.0]);
    /// assert!(tensor![[1.0, 2.0], [2.0, 1.0]].cholesky().is_err());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a matrix is not positive definite, or the last two axes differ in size.
    #[track_caller]
    pub fn cholesky(&self) -> Result<Self>
    where
        K: Inexact,
        D: Square,
    {
        Tensor::try_wrap(self.raw.cholesky(), self.dims)
    }

    /// Factorises each square matrix, with its rows swapped, as `L · U`.
    ///
    /// `(.., Row, Column)` gives factors of that shape, with `U` on and above the diagonal and `L`, whose diagonal is
    /// ones, below it. The pivots are `Int`s of `(.., Row)`: step `i` swapped rows `i` and `pivots[i]`, counting from
    /// 1.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, pivots) = tensor![[1.0, 5.0], [2.0, 4.0]].lu_factor()?;
    /// assert_eq!(packed.to_vec::<f32>()?, [2.0, 4.0, 0.5, 3.0]);
    /// assert_eq!(pivots.to_vec::<i64>()?, [2, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a matrix is singular, or the last two axes differ in size.
    #[track_caller]
    pub fn lu_factor(&self) -> Result<(Self, Pivots<D, Dev>)>
    where
        K: Inexact,
        D: Square,
    {
        op("lu_factor", || self.raw.require_square())?;
        let (packed, pivots) = self.raw.lu_factor()?;
        Ok((Tensor::typed(packed, self.dims), Tensor::typed(pivots, self.dims.lead())))
    }

    /// As [`Tensor::lu_factor`], for matrices of any shape.
    ///
    /// `(.., M, N)` gives factors of that shape, and pivots of `(.., Inner)`, whose size is the lesser of `M` and `N`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, pivots) = tensor![[1.0], [4.0], [2.0]].lu_factor_rectangular(One)?;
    /// assert_eq!((packed.to_vec::<f32>()?, pivots.to_vec::<i64>()?), (vec![4.0, 0.25, 0.5], vec![2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a pivot is zero, or `inner` has a size and it is another.
    #[track_caller]
    pub fn lu_factor_rectangular<Inner: Dim>(
        &self,
        inner: impl Label<Dim = Inner>,
    ) -> Result<(Self, Middle<Int, D, Inner, Dev>)>
    where
        K: Inexact,
        D: Matrices,
    {
        let (packed, pivots) = self.raw.lu_factor()?;
        let (_, steps, _) = self.dims.factors(last_axis("lu_factor", &pivots, inner)?);
        Ok((Tensor::typed(packed, self.dims), Tensor::typed(pivots, steps)))
    }

    /// Each matrix as `p · l · u`: a permutation, a lower triangle whose diagonal is ones, and an upper triangle.
    ///
    /// `(.., M, N)` gives `(.., M, M')`, `(.., M', Inner)` and `(.., Inner, N)`, where `M'` is the [twin](crate::Prime)
    /// of `M`. A singular matrix is no error, but has no gradient.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let matrix = tensor![[1.0, 5.0, 3.0], [2.0, 4.0, 8.0]];
    /// let (p, l, u) = matrix.lu(Dyn)?;
    /// assert_eq!(l.to_vec::<f32>()?, [1.0, 0.0, 0.5, 1.0]);
    /// assert_close!(p.matmul(&l).matmul(&u), matrix);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `inner` has a size, and it is not the lesser of the rows and the columns.
    #[track_caller]
    pub fn lu<Inner: Dim>(&self, inner: impl Label<Dim = Inner>) -> Result<Unpacked<K, D, Inner, Dev>>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
    {
        let parts = self.raw.lu()?;
        let inner = last_axis("lu", &parts.1, inner)?;
        Ok(self.unpacked(parts, inner))
    }

    /// What [`Tensor::lu`] gives, from these packed factors and their pivots of `(.., Inner)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, pivots) = tensor![[1.0, 5.0], [2.0, 4.0]].lu_factor()?;
    /// let (p, _, u) = packed.lu_unpack(&pivots)?;
    /// assert_eq!((p.to_vec::<f32>()?, u.to_vec::<f32>()?), (vec![0.0, 1.0, 1.0, 0.0], vec![2.0, 4.0, 0.0, 3.0]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the pivots have other sizes, or one names no row.
    #[track_caller]
    pub fn lu_unpack<Steps>(&self, pivots: &Tensor<Int, Steps, Dev>) -> Result<Unpacked<K, D, Steps::Last, Dev>>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
        Steps: Axes<Lead = super::Batch<D>>,
    {
        Ok(self.unpacked(self.raw.lu_unpack(&pivots.raw)?, pivots.dims.last()))
    }

    fn unpacked<Inner: Dim>(
        &self,
        (p, l, u): (DynTensor, DynTensor, DynTensor),
        inner: Inner,
    ) -> Unpacked<K, D, Inner, Dev>
    where
        D: Matrices + Axes<Lead: Axes>,
    {
        let twin = self.dims.lead().last().twin();
        let lower = Tensor::typed(l, self.dims.lead().lead().push(twin).push(inner));
        (Tensor::typed(p, self.dims.factors(twin).0), lower, Tensor::typed(u, self.dims.factors(inner).2))
    }

    /// Factorises each symmetric matrix as `L · D · Lᵀ`, or each `hermitian` one as `L · D · Lᴴ`. It need not be
    /// definite.
    ///
    /// Only the lower triangle is read. The factors have this shape and the pivots are `(.., Row)`, both in LAPACK's
    /// form for [`Tensor::ldl_solve`]. As in PyTorch there is no gradient: a backward pass through it is an error.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, pivots) = tensor![[4.0, 2.0], [2.0, -1.0]].ldl_factor(false)?;
    /// assert_eq!((packed.to_vec::<f32>()?, pivots.to_vec::<i64>()?), (vec![4.0, 0.0, 0.5, -2.0], vec![1, 2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a matrix is singular, or the last two axes differ in size.
    #[track_caller]
    pub fn ldl_factor(&self, hermitian: bool) -> Result<(Self, Pivots<D, Dev>)>
    where
        K: Inexact,
        D: Square,
    {
        let (packed, pivots) = self.raw.ldl_factor(hermitian)?;
        Ok((Tensor::typed(packed, self.dims), Tensor::typed(pivots, self.dims.lead())))
    }

    /// The determinant of each square matrix: `(.., Row, Column)` gives `(..)`.
    ///
    /// That of a singular matrix is 0, and its derivatives of every order hold there too. For `n` rows, the `k`th holds
    /// `nᵏ` values while it is computed.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let matrices = tensor![[[1.0, 5.0], [2.0, 4.0]], [[1.0, 2.0], [2.0, 4.0]]];
    /// assert_eq!(matrices.det().to_vec::<f32>()?, [-6.0, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the last two axes differ in size.
    #[track_caller]
    pub fn det<Batch: Dims>(&self) -> Tensor<K, Batch, Dev>
    where
        K: Inexact,
        D: Square<Batch = Batch>,
    {
        Tensor::wrap(self.raw.det(), self.dims.batch())
    }

    /// The sign of each determinant, and the logarithm of its magnitude, which stays in range at any size.
    ///
    /// `(.., Row, Column)` gives `(..)` twice. A complex sign has magnitude 1. A singular matrix gives 0 and minus
    /// infinity.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (sign, logarithm) = (Float::eye((Dyn(101), Dyn(101)), &Cpu) * -1e-3).slogdet();
    /// assert_eq!(sign.item::<f32>()?, -1.0);
    /// assert!((logarithm.item::<f32>()? + 697.683).abs() < 1e-2);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the last two axes differ in size.
    #[track_caller]
    pub fn slogdet<Batch: Dims>(&self) -> (Tensor<K, Batch, Dev>, Tensor<Float, Batch, Dev>)
    where
        K: Inexact,
        D: Square<Batch = Batch>,
    {
        let (sign, logarithm) = or_panic(self.raw.slogdet());
        (Tensor::typed(sign, self.dims.batch()), Tensor::typed(logarithm, self.dims.batch()))
    }

    /// The logarithm of each determinant: `(.., Row, Column)` gives `(..)`. It is NaN for a real one that is negative.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[2.0, 0.0], [0.0, 0.5]].logdet().item::<f32>()?, 0.0);
    /// assert!(tensor![[-1.0]].logdet().item::<f32>()?.is_nan());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the last two axes differ in size.
    #[track_caller]
    pub fn logdet<Batch: Dims>(&self) -> Tensor<K, Batch, Dev>
    where
        K: Inexact,
        D: Square<Batch = Batch>,
    {
        Tensor::wrap(self.raw.logdet(), self.dims.batch())
    }
}
