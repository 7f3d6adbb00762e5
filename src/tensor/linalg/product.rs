//! Products of vectors, matrices and batches of matrices.

use crate::backend::Device;
use crate::base::{Kind, Number};
use crate::shape::{Dim, Dims, EndsWith, MatMul, ProductFits, With, matching};
use crate::tensor::bounds::{Arithmetic, Mixes};
use crate::tensor::{Tensor, or_panic};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The product of vectors, matrices or batches of matrices.
    ///
    /// `(.., M, K)` times `(.., K, N)` is `(.., M, N)`, with the leading axes broadcast; [`MatMul`] has the table for
    /// vectors. Any `D: Axes` times a matrix is [`With<D, N>`](With). Half precision accumulates in f32.
    /// Nothing is conjugated, so `vdot` is `x.conj().matmul(&y)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let matrix = tensor![[1.0, 2.0], [3.0, 4.0]];
    /// assert_eq!(matrix.matmul(&matrix).to_vec::<f32>()?, [7.0, 10.0, 15.0, 22.0]);
    /// assert_eq!(matrix.matmul(&tensor![1.0, -1.0]).to_vec::<f32>()?, [-1.0, -1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If two axes that it matches differ in size.
    #[track_caller]
    #[doc(alias = "mm", alias = "bmm", alias = "mv", alias = "dot")]
    #[doc(alias = "vdot", alias = "vecdot", alias = "inner", alias = "multi_dot")]
    #[rustfmt::skip] // Errors quote the signature down to the bound.
    pub fn matmul<Rhs: Dims>(&self, other: &Tensor<K, Rhs, Dev>) -> Tensor<K, D::Product, Dev> where K: Arithmetic, D: MatMul<Rhs> {
        let dims = self.dims.product("matmul", other.dims);
        Tensor::wrap(self.raw.matmul(self.meet("matmul", other)), dims)
    }

    /// `self · weightᵀ + bias`, in one pass.
    ///
    /// `(.., In)` with a weight of `(Out, In)` is `(.., Out)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let weight = tensor![[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];
    /// let y = tensor![[2.0, 3.0]].linear(&weight, Some(&tensor![0.5, 0.5, 0.5]));
    /// assert_eq!(y.to_vec::<f32>()?, [2.5, 3.5, 5.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `In` or `Out` has two sizes.
    #[track_caller]
    pub fn linear<Out: Dim, In: Dim>(
        &self,
        weight: &Tensor<K, (Out, In), Dev>,
        bias: Option<&Tensor<K, (Out,), Dev>>,
    ) -> Tensor<K, With<D, Out>, Dev>
    where
        K: Arithmetic,
        D: EndsWith<In>,
    {
        let (outputs, inputs) = weight.dims;
        matching::same_axis("linear", (self.dims.end(), inputs), (self.dims, weight.dims));
        let bias = self.vector_along("linear", bias, outputs, weight.dims);
        Tensor::wrap(self.raw.linear(self.meet("linear", weight), bias), self.dims.lead().push(outputs))
    }

    /// Sets this tensor to `alpha * left · right + beta * self`, in its own buffer unless that is shared.
    ///
    /// The factors are matrices or batches of them, whose product has this shape. With a `beta` of 0 the old values are
    /// not read, so a NaN among them does not spread.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let mut total = tensor![[10.0, 20.0]];
    /// total.addmm_(&tensor![[1.0, 2.0]], &tensor![[1.0, 0.0], [0.0, 1.0]], 2.0, 0.5);
    /// assert_eq!(total.to_vec::<f32>()?, [7.0, 14.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If two axes that it matches differ in size, or a factor is a vector.
    #[track_caller]
    #[doc(alias = "addmm", alias = "baddbmm", alias = "gemm", alias = "addbmm", alias = "addmv", alias = "addr")]
    pub fn addmm_<Left, Right: Dims, Alpha: Number, Beta: Number>(
        &mut self,
        left: &Tensor<K, Left, Dev>,
        right: &Tensor<K, Right, Dev>,
        alpha: Alpha,
        beta: Beta,
    ) where
        K: Arithmetic + Mixes<Alpha> + Mixes<Beta>,
        Left: MatMul<Right, Product: ProductFits<D>>,
    {
        matching::same_dims("addmm_", self.dims, left.dims.product("addmm_", right.dims).fitted());
        or_panic(self.raw.addmm_(self.meet("addmm_", left), self.meet("addmm_", right), alpha, beta));
    }
}
