//! Products in which every element meets every other, and the trace.

use crate::backend::Device;
use crate::base::Kind;
use crate::raw::op;
use crate::shape::{Dim, Dims, Prod, Square};
use crate::tensor::{Tensor, bounds::Arithmetic};

impl<K: Kind, A: Dim, Dev: Device> Tensor<K, (A,), Dev> {
    /// Each element of this vector times each of `other`: `(A,)` and `(B,)` give `(A, B)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![1, 2].outer(&tensor![1, 10, 100]), tensor![[1, 10, 100], [2, 20, 200]]);
    /// ```
    #[track_caller]
    #[doc(alias = "ger")]
    pub fn outer<B: Dim>(&self, other: &Tensor<K, (B,), Dev>) -> Tensor<K, (A, B), Dev>
    where
        K: Arithmetic,
    {
        Tensor::wrap(self.raw.outer(self.meet("outer", other)), (self.dims.0, other.dims.0))
    }
}

impl<K: Kind, A: Dim, B: Dim, Dev: Device> Tensor<K, (A, B), Dev> {
    /// The Kronecker product: a copy of `other` for each element of this matrix, scaled by it.
    ///
    /// `(A, B)` and `(C, D)` give `(Prod<A, C>, Prod<B, D>)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let blocks = tensor![[1, 10]].kron(&tensor![[1, 2], [3, 4]]);
    /// assert_eq!((blocks.shape(), blocks.to_vec::<i64>()?), (&[2, 4][..], vec![1, 2, 10, 20, 3, 4, 30, 40]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shape rule")]
    pub fn kron<C: Dim, D: Dim>(&self, other: &Tensor<K, (C, D), Dev>) -> Tensor<K, (Prod<A, C>, Prod<B, D>), Dev>
    where
        K: Arithmetic,
    {
        let ((a, b), (c, d)) = (self.dims, other.dims);
        Tensor::wrap(self.raw.kron(self.meet("kron", other)), (Prod(a, c), Prod(b, d)))
    }
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The sum of the diagonal of each [`Square`] matrix: `(.., Row, Column)` gives `(..)`.
    ///
    /// For another matrix, sum its [`diagonal`](Tensor::diagonal).
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].trace().item::<i64>()?, 5);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the last two axes differ in size.
    #[track_caller]
    pub fn trace<Batch: Dims>(&self) -> Tensor<K, Batch, Dev>
    where
        K: Arithmetic,
        D: Square<Batch = Batch>,
    {
        Tensor::wrap(op("trace", || self.raw.require_square().and_then(|()| self.raw.trace())), self.dims.batch())
    }
}
