//! Cross products, distances between points, and Vandermonde matrices.

use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Along, Broadcast, Dim, Dims, HasAxis, MatMul, Matrices, Selector, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Arithmetic, IsFloat};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The cross products of the vectors along `axis`, which is 3 long in both tensors. The other axes broadcast.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![[1, 0, 0], [0, 0, 2]].cross(&tensor![0, 1, 0], Last), tensor![[0, 0, 1], [-2, 0, 0]]);
    /// ```
    ///
    /// # Panics
    /// If the axis is not 3 long in both, or two others that it matches differ in size.
    #[track_caller]
    pub fn cross<Rhs: Dims, Out, S: Selector + Along, At>(
        &self,
        other: &Tensor<K, Rhs, Dev>,
        _axis: S,
    ) -> Tensor<K, Out, Dev>
    where
        K: Arithmetic,
        D: Broadcast<Rhs, Out = Out>,
        Out: HasAxis<S::Key, At>,
    {
        let dims = matching::broadcast("cross", self.dims, other.dims);
        let axis = Out::POSITION as isize - Out::RANK as isize;
        Tensor::wrap(self.raw.cross(self.meet("cross", other), axis), dims)
    }

    /// The distance from each row to each row of `other`, in the norm of this `order`: 2 for the Euclidean one.
    ///
    /// `(.., P, Coordinate)` and `(.., R, Coordinate)` give `(.., P, R)`, with the leading axes broadcast. The gradient
    /// at a distance of zero is zero. Euclidean distances among over 25 points of over 4 coordinates come from a matrix
    /// product in f64, so those below about 1e-7 of the points' spread are lost.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let distances = tensor![[0.0, 0.0], [3.0, 0.0]].cdist(&tensor![[3.0, 4.0]], 2.0);
    /// assert_close!(distances, tensor![[5.0], [4.0]]);
    /// ```
    ///
    /// # Panics
    /// If `order` is negative or NaN, or two axes that it matches differ in size.
    #[track_caller]
    pub fn cdist<Rhs: Matrices>(&self, other: &Tensor<K, Rhs, Dev>, order: f64) -> Tensor<K, D::Product, Dev>
    where
        K: IsFloat,
        D: Matrices + MatMul<Rhs::Transposed>,
    {
        let dims = self.dims.product("cdist", other.dims.transposed());
        Tensor::wrap(self.raw.cdist(self.meet("cdist", other), order), dims)
    }

    /// The Vandermonde matrix: the powers of each element, from the zeroth, along the new last axis `powers`.
    ///
    /// Those of integers are i64.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![2, 3].vander(Const::<3>), tensor![[1, 2, 4], [1, 3, 9]]);
    /// ```
    ///
    /// # Panics
    /// If the result has more elements than can be addressed.
    #[track_caller]
    pub fn vander<Powers: Dim>(&self, powers: Powers) -> Tensor<K, D::Push<Powers>, Dev>
    where
        K: Arithmetic,
    {
        Tensor::wrap(self.raw.vander(powers.size()), self.dims.push(powers))
    }
}
