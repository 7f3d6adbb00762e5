//! Max pooling that says where each maximum was, and its inverse.

use crate::backend::Device;
use crate::base::{Kind, Result};
use crate::raw::{DynTensor, Rng};
use crate::shape::{Dim, Dims, PerSide, Pool1d, Pool2d, Pool3d, Pooling, Resample};
use crate::tensor::bounds::{IsFloat, PointsInto};
use crate::tensor::{Idx, Tensor, or_panic};

/// The largest values, and their positions along `Source`.
type Maxima<K, Source, D, Dev> = (Tensor<K, D, Dev>, Tensor<Idx<Source>, D, Dev>);

#[track_caller]
fn maxima<K: Kind, Source: Dim, D: Dims, Dev: Device>(
    result: Result<(DynTensor, DynTensor)>,
    dims: impl FnOnce(&[usize]) -> D,
) -> Maxima<K, Source, D, Dev> {
    let (values, positions) = or_panic(result);
    let dims = dims(values.shape());
    (Tensor::typed(values, dims), Tensor::typed(positions, dims))
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// As [`Tensor::max_pool1d`], with the position of each maximum, as an [`Idx`] of the last axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (values, positions) = tensor![1.0, 5.0, 4.0, 2.0].max_pool1d_with_indices(2);
    /// assert_eq!((values.to_vec::<f32>()?, positions.to_vec::<i64>()?), (vec![5.0, 4.0], vec![1, 2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::max_pool2d`].
    #[track_caller]
    #[doc(alias = "return_indices")]
    pub fn max_pool1d_with_indices<P: Pooling, Output: Dims>(&self, window: P) -> Maxima<K, D::Source, Output, Dev>
    where
        K: IsFloat,
        D: Pool1d<P, Pooled = Output>,
    {
        maxima(self.raw.max_pool1d_with_indices(window), |sizes| self.dims.pooled(sizes))
    }

    /// As [`Tensor::max_pool2d`], with the position of each maximum, as an [`Idx`] of `Prod<Height, Width>`.
    ///
    /// That is the first of equal values, or the first NaN. [`Tensor::max_unpool`] puts the values back there.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (values, positions) = tensor![[1.0, 2.0, 8.0, 7.0], [3.0, 4.0, 6.0, 5.0]].max_pool2d_with_indices(2);
    /// assert_eq!((values.to_vec::<f32>()?, positions.to_vec::<i64>()?), (vec![4.0, 8.0], vec![5, 2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::max_pool2d`].
    #[track_caller]
    #[doc(alias = "return_indices")]
    pub fn max_pool2d_with_indices<P: Pooling, Output: Dims>(&self, window: P) -> Maxima<K, D::Source, Output, Dev>
    where
        K: IsFloat,
        D: Pool2d<P, Pooled = Output>,
    {
        maxima(self.raw.max_pool2d_with_indices(window), |sizes| self.dims.pooled(sizes))
    }

    /// As [`Tensor::max_pool3d`], with the position of each maximum, as an [`Idx`] of the last three axes as one.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (values, positions) = tensor![[[1.0, 2.0]], [[5.0, 4.0]]].max_pool3d_with_indices((2, 1, 2));
    /// assert_eq!((values.to_vec::<f32>()?, positions.to_vec::<i64>()?), (vec![5.0], vec![2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::max_pool2d`].
    #[track_caller]
    #[doc(alias = "return_indices")]
    pub fn max_pool3d_with_indices<P: Pooling, Output: Dims>(&self, window: P) -> Maxima<K, D::Source, Output, Dev>
    where
        K: IsFloat,
        D: Pool3d<P, Pooled = Output>,
    {
        maxima(self.raw.max_pool3d_with_indices(window), |sizes| self.dims.pooled(sizes))
    }

    /// The largest value in each of the bins that [`Tensor::adaptive_avg_pool`] averages, and its position.
    ///
    /// The last one, two or three axes become `sizes`, and a position is an [`Idx`] of those axes as one.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (values, positions) = tensor![1.0, 3.0, 2.0].adaptive_max_pool((Const::<2>,));
    /// assert_close!(values, tensor![3.0, 3.0]);
    /// assert_eq!(positions.to_vec::<i64>()?, [1, 1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a new or an old size is 0.
    #[track_caller]
    #[doc(alias = "adaptive_max_pool1d", alias = "adaptive_max_pool2d", alias = "adaptive_max_pool3d")]
    pub fn adaptive_max_pool<Sizes: Copy, Output: Dims>(&self, sizes: Sizes) -> Maxima<K, D::Source, Output, Dev>
    where
        K: IsFloat,
        D: Resample<Sizes, Resampled = Output>,
    {
        let dims = self.dims.resampled(sizes);
        maxima(self.raw.adaptive_max_pool(&dims.sizes().as_ref()[D::RANK - D::COUNT..]), |_| dims)
    }

    /// The largest value in windows of `kernel` that lie at random steps, and its position.
    ///
    /// The shapes are as for [`Tensor::adaptive_max_pool`]. Each image has its own steps, of two sizes that differ by
    /// 1, and its first and last windows touch the edges.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (values, _) = tensor![1.0, 2.0, 3.0, 4.0, 5.0].fractional_max_pool(2, (3,), &mut Rng::new(0));
    /// assert!(matches!(values.to_vec::<f32>()?[..], [2.0, 3.0 | 4.0, 5.0]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a kernel size or a new size is 0, or that many different windows do not fit.
    #[track_caller]
    #[doc(alias = "fractional_max_pool2d", alias = "fractional_max_pool3d")]
    pub fn fractional_max_pool<Sizes: Copy, Output: Dims>(
        &self,
        kernel: impl PerSide,
        sizes: Sizes,
        rng: &mut Rng,
    ) -> Maxima<K, D::Source, Output, Dev>
    where
        K: IsFloat,
        D: Resample<Sizes, Resampled = Output>,
    {
        let (dims, kernel) =
            (self.dims.resampled(sizes), or_panic(kernel.lengths().along(D::COUNT, "pool", "kernel size")));
        let pooled =
            self.raw.fractional_max_pool(&kernel[..D::COUNT], &dims.sizes().as_ref()[D::RANK - D::COUNT..], rng);
        maxima(pooled, |_| dims)
    }

    /// Puts each of these maxima back at its position, among zeros.
    ///
    /// The last one, two or three axes become `sizes`, which are those before pooling. `indices` has this shape, and
    /// points into those axes as one.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (values, positions) = tensor![[1.0, 5.0], [4.0, 2.0]].max_pool2d_with_indices(Const::<2>);
    /// assert_close!(values.max_unpool(&positions, (Const::<2>, Const::<2>))?, tensor![[0.0, 5.0], [0.0, 0.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `indices` has other sizes or holds a value out of range, or a new or an old size is 0.
    #[track_caller]
    #[doc(alias = "max_unpool1d", alias = "max_unpool2d", alias = "max_unpool3d")]
    pub fn max_unpool<I: PointsInto<D::Target>, Sizes: Copy, Output: Dims>(
        &self,
        indices: &Tensor<I, D, Dev>,
        sizes: Sizes,
    ) -> Result<Tensor<K, Output, Dev>>
    where
        K: IsFloat,
        D: Resample<Sizes, Resampled = Output>,
    {
        let (dims, indices) = (self.dims.resampled(sizes), self.try_meet("max_unpool", indices)?);
        Tensor::try_wrap(self.raw.max_unpool(indices, &dims.sizes().as_ref()[D::RANK - D::COUNT..]), dims)
    }
}
