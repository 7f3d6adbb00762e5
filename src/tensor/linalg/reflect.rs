//! Orthogonal matrices that are kept as products of Householder reflections.

use super::{Batch, Middle, last_axis};
use crate::backend::Device;
use crate::base::{Kind, Result};
use crate::shape::{Axes, Dim, Dims, Label, Matrices, matching};
use crate::tensor::{Tensor, bounds::Inexact};

/// These need the `linalg` feature. They compute in f64 whatever the precision, and round once.
///
/// Reflection `i` is `1 - scales[i] · v · vᴴ`, where `v` is 1 in row `i`, and below that is column `i` of the packed
/// matrix.
#[allow(clippy::type_complexity, reason = "the parts are a tuple, as in PyTorch")]
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The QR factors of each matrix in LAPACK's form: `r` on and above the diagonal, and the reflections of `q` below
    /// it.
    ///
    /// `(.., M, N)` gives that shape, and scales of `(.., Inner)`. As in PyTorch there is no gradient: a backward pass
    /// through it is an error.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, scales) = tensor![[3.0], [4.0]].geqrf(Const::<1>)?;
    /// assert_close!(packed, tensor![[-5.0], [0.5]]);
    /// assert_close!(scales, tensor![1.6]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `inner` has a size, and it is not the lesser of the rows and the columns.
    #[track_caller]
    pub fn geqrf<Inner: Dim>(&self, inner: impl Label<Dim = Inner>) -> Result<(Self, Middle<K, D, Inner, Dev>)>
    where
        K: Inexact,
        D: Matrices,
    {
        let (packed, scales) = self.raw.geqrf()?;
        let (_, steps, _) = self.dims.factors(last_axis("geqrf", &scales, inner)?);
        Ok((Tensor::typed(packed, self.dims), Tensor::typed(scales, steps)))
    }

    /// The first `N` columns of the product of these reflections. The shape `(.., M, N)` stays, and the scales are
    /// `(.., Inner)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![[-5.0], [0.5]].householder_product(&tensor![1.6]), tensor![[-0.6], [-0.8]]);
    /// ```
    ///
    /// # Panics
    /// If there are more scales than columns or more columns than rows, or the leading axes differ in size.
    #[track_caller]
    #[doc(alias = "orgqr")]
    pub fn householder_product<Steps>(&self, scales: &Tensor<K, Steps, Dev>) -> Self
    where
        K: Inexact,
        D: Axes<Lead: Axes>,
        Steps: Axes<Lead = Batch<D>>,
    {
        Tensor::wrap(self.raw.householder_product(self.meet("householder_product", scales)), self.dims)
    }

    /// The square product `q` of these reflections, times `values`, without forming it.
    ///
    /// With `(.., M, N)` and scales of `(.., Inner)`, values of `(.., M, P)` keep their shape.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, scales) = tensor![[3.0], [4.0]].geqrf(One)?;
    /// assert_close!(packed.ormqr(&scales, &tensor![[-5.0], [0.0]]), tensor![[3.0], [4.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there are more scales than reflections, or two axes that it matches differ in size.
    #[track_caller]
    pub fn ormqr<Steps, Rhs>(&self, scales: &Tensor<K, Steps, Dev>, values: &Tensor<K, Rhs, Dev>) -> Tensor<K, Rhs, Dev>
    where
        K: Inexact,
        D: Axes<Lead: Axes>,
        Steps: Axes<Lead = Batch<D>>,
        Rhs: Axes<Lead = D::Lead>,
    {
        matching::same_axes("ormqr", (self.dims.lead(), values.dims.lead()), (self.dims, values.dims));
        Tensor::wrap(self.raw.ormqr(self.meet("ormqr", scales), self.meet("ormqr", values)), values.dims)
    }

    /// As [`Tensor::ormqr`], with the adjoint of `q`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (packed, scales) = tensor![[3.0], [4.0]].geqrf(One)?;
    /// assert_close!(packed.ormqr_adjoint(&scales, &tensor![[3.0], [4.0]]), tensor![[-5.0], [0.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there are more scales than reflections, or two axes that it matches differ in size.
    #[track_caller]
    pub fn ormqr_adjoint<Steps, Rhs>(
        &self,
        scales: &Tensor<K, Steps, Dev>,
        values: &Tensor<K, Rhs, Dev>,
    ) -> Tensor<K, Rhs, Dev>
    where
        K: Inexact,
        D: Axes<Lead: Axes>,
        Steps: Axes<Lead = Batch<D>>,
        Rhs: Axes<Lead = D::Lead>,
    {
        matching::same_axes("ormqr_adjoint", (self.dims.lead(), values.dims.lead()), (self.dims, values.dims));
        Tensor::wrap(
            self.raw.ormqr_adjoint(self.meet("ormqr_adjoint", scales), self.meet("ormqr_adjoint", values)),
            values.dims,
        )
    }
}
