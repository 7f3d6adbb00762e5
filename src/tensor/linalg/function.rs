//! Functions and norms of matrices.

use super::Batch;
use crate::backend::Device;
use crate::base::{Float, Kind, Result};
use crate::raw::MatrixNorm;
use crate::shape::{Axes, Dims, Matrices, Square};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Arithmetic, Inexact};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Each [`Square`] matrix to a whole power, by repeated squaring. The shape stays.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 1], [1, 0]].matrix_power(10)?.to_vec::<i64>()?, [89, 55, 55, 34]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the last two axes differ in size. A negative power needs the `linalg` feature, and `Float` or `Complex`
    /// matrices that are not singular.
    #[track_caller]
    pub fn matrix_power(&self, exponent: i64) -> Result<Self>
    where
        K: Arithmetic,
        D: Square,
    {
        Tensor::try_wrap(self.raw.matrix_power(exponent), self.dims)
    }

    /// The exponential of each [`Square`] matrix. The shape stays.
    ///
    /// It computes in f64 whatever the precision. The number of products grows with the logarithm of the largest norm,
    /// so this waits for the device.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![[0.0, 3.0], [0.0, 0.0]].matrix_exp(), tensor![[1.0, 3.0], [0.0, 1.0]]);
    /// ```
    ///
    /// # Panics
    /// If the last two axes differ in size.
    #[track_caller]
    #[doc(alias = "expm")]
    pub fn matrix_exp(&self) -> Self
    where
        K: Inexact,
        D: Square,
    {
        Tensor::wrap(self.raw.matrix_exp(), self.dims)
    }

    /// A norm of each matrix: `(.., M, N)` gives `(..)`. For one of all the elements, see [`Tensor::vector_norm`].
    ///
    /// ```
    /// # use dimwise::{options::MatrixNorm, prelude::*};
    /// let matrix = tensor![[1.0, -2.0], [2.0, 4.0]];
    /// assert_eq!(matrix.matrix_norm(MatrixNorm::Frobenius)?.item::<f32>()?, 5.0);
    /// assert_eq!(matrix.matrix_norm(MatrixNorm::MaxRowSum)?.item::<f32>()?, 6.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the norm is the smallest of nothing, or is of the singular values and an element is not finite.
    #[track_caller]
    #[doc(alias = "norm")]
    pub fn matrix_norm(&self, norm: MatrixNorm) -> Result<Tensor<Float, Batch<D>, Dev>>
    where
        K: Inexact,
        D: Matrices + Axes<Lead: Axes>,
    {
        Tensor::try_wrap(self.raw.matrix_norm(norm), self.dims.lead().lead())
    }
}
