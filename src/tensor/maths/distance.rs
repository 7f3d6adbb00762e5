//! How far apart tensors are, and scaling by a norm.

use crate::backend::Device;
use crate::base::{Bool, Float, Kind, Result};
use crate::raw::op;
use crate::shape::Labels;
use crate::shape::{Axes, Broadcast, Dims, HasAxes, HasAxis, Label, Normalises, Selector, With, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Inexact, IsFloat};

/// Distances and norms. `order` is as for [`vector_norm`](Tensor::vector_norm).
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Whether `other` has the same sizes and the same values. The result has rank 0, and NaN equals nothing.
    #[doc = example!("assert!(tensor![1, 2].equal(&tensor![1, 2]).item::<bool>()?);")]
    #[track_caller]
    #[doc(alias = "array_equal")]
    pub fn equal(&self, other: &Self) -> Tensor<Bool, (), Dev> {
        Tensor::wrap(self.raw.equal(self.meet("equal", other)), ())
    }

    /// Whether every element is within `atol + rtol * |other|` of `other`'s. The shapes broadcast, and the
    /// result has rank 0.
    ///
    /// PyTorch's defaults are 1e-5 and 1e-8. NaN is close to nothing. In a test, use
    /// [`assert_close!`](crate::assert_close).
    #[doc = example!("assert!(tensor![1.0, 100.0].allclose(&tensor![1.0, 100.5], 0.01, 0.0).item::<bool>()?);")]
    /// # Panics
    /// If two axes that are matched differ in size, or a tolerance is negative.
    #[track_caller]
    pub fn allclose<Other: Dims>(&self, other: &Tensor<K, Other, Dev>, rtol: f64, atol: f64) -> Tensor<Bool, (), Dev>
    where
        K: Inexact,
        D: Broadcast<Other>,
    {
        matching::broadcast("allclose", self.dims, other.dims);
        Tensor::wrap(self.raw.allclose(self.meet("allclose", other), rtol, atol), ())
    }

    /// The norm of `self - other` over every axis. The shapes broadcast, and the result has rank 0.
    #[doc = example!("assert_eq!(tensor![4.0, 5.0].dist(&tensor![1.0, 1.0], 2.0).item::<f32>()?, 5.0);")]
    /// # Panics
    /// If two axes that are matched differ in size, or as [`vector_norm`](Tensor::vector_norm) does.
    #[track_caller]
    pub fn dist<Other: Dims>(&self, other: &Tensor<K, Other, Dev>, order: f64) -> Tensor<Float, (), Dev>
    where
        K: Inexact,
        D: Broadcast<Other>,
    {
        matching::broadcast("dist", self.dims, other.dims);
        Tensor::wrap(self.raw.dist(self.meet("dist", other), order), ())
    }

    /// The norm of `self - other + eps` along the axis. The shapes broadcast, and the axis is dropped.
    ///
    /// PyTorch's `eps` is 1e-6. It may be 0 here, since a norm of zero has a gradient of zero.
    #[doc = example!(
        "let distances = tensor![[4.0, 5.0], [1.0, 1.0]].pairwise_distance(&tensor![1.0, 1.0], Last, 2.0, 0.0);",
        "assert_close!(distances, tensor![5.0, 0.0]);"
    )]
    /// # Panics
    /// As for [`dist`](Tensor::dist).
    #[track_caller]
    pub fn pairwise_distance<Other: Dims, Both: HasAxis<S::Key, At>, S: Selector, At>(
        &self,
        other: &Tensor<K, Other, Dev>,
        _axis: S,
        order: f64,
        eps: f64,
    ) -> Tensor<Float, Both::Without, Dev>
    where
        K: Inexact,
        D: Broadcast<Other, Out = Both>,
    {
        let (dims, other) =
            (matching::broadcast("pairwise_distance", self.dims, other.dims), self.meet("pairwise_distance", other));
        Tensor::wrap(self.raw.pairwise_distance(other, Both::POSITION as isize, order, eps), dims.without())
    }

    /// The cosine of the angle with `other` along the axis. The shapes broadcast, and the axis is dropped.
    ///
    /// A length counts as at least `eps`, which in PyTorch is 1e-8.
    #[doc = example!(
        "let cosines = tensor![[3.0, 4.0], [0.0, 2.0]].cosine_similarity(&tensor![1.0, 0.0], Last, 1e-8);",
        "assert_close!(cosines, tensor![0.6, 0.0]);"
    )]
    /// # Panics
    /// If two axes that are matched differ in size.
    #[track_caller]
    pub fn cosine_similarity<Other: Dims, Both: HasAxis<S::Key, At>, S: Selector, At>(
        &self,
        other: &Tensor<K, Other, Dev>,
        _axis: S,
        eps: f64,
    ) -> Tensor<K, Both::Without, Dev>
    where
        K: IsFloat,
        D: Broadcast<Other, Out = Both>,
    {
        let (dims, other) =
            (matching::broadcast("cosine_similarity", self.dims, other.dims), self.meet("cosine_similarity", other));
        Tensor::wrap(self.raw.cosine_similarity(other, Both::POSITION as isize, eps), dims.without())
    }

    /// The distance between each pair of rows, along an axis that `pairs` names.
    ///
    /// `(Batch, Point, Xy)` gives `(Batch, Pair)`. The pairs are those above the diagonal, a row at a time.
    #[doc = example!(
        "dims! { Pair }",
        "assert_close!(tensor![[0.0, 0.0], [3.0, 0.0], [0.0, 4.0]].pdist(Pair, 2.0)?, tensor![3.0, 4.0, 5.0]);"
    )]
    /// # Errors
    /// If `order` is negative, or `pairs` has a size that is not their number.
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn pdist<L: Label>(&self, pairs: L, order: f64) -> Result<Tensor<K, With<D::Lead, L::Dim>, Dev>>
    where
        K: IsFloat,
        D: Axes<Lead: Axes>,
    {
        op("pdist", || {
            let distances = self.raw.pdist(order)?;
            let (pairs,) = (pairs,).fit_shape(&distances.shape()[D::RANK - 2..])?;
            Ok(Tensor::typed(distances, self.dims.lead().lead().push(pairs)))
        })
    }

    /// This tensor over its norm across the axes, or over `eps` if that is more. The shape stays.
    ///
    /// PyTorch's `eps` is 1e-12. The op [heeds the axis's role](Normalises).
    #[doc = example!(
        "assert_close!(tensor![[3.0, 4.0], [0.0, 0.0]].normalize(Last, 2.0, 1e-12), tensor![[0.6, 0.8], [0.0, 0.0]]);"
    )]
    /// # Panics
    /// As for [`vector_norm`](Tensor::vector_norm).
    #[track_caller]
    pub fn normalize<S: Normalises<D>, At>(&self, _axes: S, order: f64, eps: f64) -> Self
    where
        K: Inexact,
        D: HasAxes<S::Keys, At>,
    {
        Tensor::wrap(self.raw.normalize(D::POSITIONS, order, eps), self.dims)
    }

    /// Scales each slice along the axis whose norm is above `limit` down to that. The shape stays.
    #[doc = example!(
        "assert_close!(tensor![[3.0, 4.0], [0.5, 0.0]].renorm(Axis::<0>, 2.0, 1.0), tensor![[0.6, 0.8], [0.5, 0.0]]);"
    )]
    /// # Panics
    /// If `order` is not positive, or `limit` is negative.
    #[track_caller]
    pub fn renorm<S: Selector, At>(&self, _axis: S, order: f64, limit: f64) -> Self
    where
        K: Inexact,
        D: HasAxis<S::Key, At>,
    {
        Tensor::wrap(self.raw.renorm(D::POSITION as isize, order, limit), self.dims)
    }
}
