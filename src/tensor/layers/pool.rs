//! Pooling and interpolation.

use crate::backend::Device;
use crate::base::Kind;
use crate::raw::Interpolation;
use crate::shape::{Dims, Pool1d, Pool2d, Pool3d, Pooling, Resample};
use crate::tensor::{Tensor, bounds::IsFloat};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The largest value in each window along the last axis, which is resized as in [`Tensor::max_pool2d`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![1.0, 5.0, 4.0, 2.0].max_pool1d(2).to_vec::<f32>()?, [5.0, 4.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::max_pool2d`].
    #[track_caller]
    pub fn max_pool1d<P: Pooling, Output: Dims>(&self, window: P) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Pool1d<P, Pooled = Output>,
    {
        Tensor::wrap_with(self.raw.max_pool1d(window), |sizes| self.dims.pooled(sizes))
    }

    /// The largest value in each window over the last two axes.
    ///
    /// `window` is a kernel size or [`PoolOptions`](crate::options::PoolOptions). An axis that is sized at run time keeps
    /// its name, and a fixed one stays fixed if the window's lengths are `Const`. A NaN is kept. Of equal values,
    /// the first gets the gradient.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let pooled = tensor![[1.0, 2.0, 8.0, 7.0], [3.0, 4.0, 6.0, 5.0]].max_pool2d(Const::<2>);
    /// assert_eq!(pooled.dims(), (Const::<1>, Const::<2>));
    /// assert_eq!(pooled.to_vec::<f32>()?, [4.0, 8.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the window does not fit, a kernel size or a stride is 0, or the padding is more than half the kernel. Also if
    /// a maximum is given a divisor, or a mean a dilation.
    #[track_caller]
    pub fn max_pool2d<P: Pooling, Output: Dims>(&self, window: P) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Pool2d<P, Pooled = Output>,
    {
        Tensor::wrap_with(self.raw.max_pool2d(window), |sizes| self.dims.pooled(sizes))
    }

    /// The mean of each window along the last axis, which is resized as in [`Tensor::max_pool2d`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let moving = tensor![1.0, 5.0, 4.0, 2.0].avg_pool1d(PoolOptions::new(2).stride(1));
    /// assert_eq!(moving.to_vec::<f32>()?, [3.0, 4.5, 3.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::max_pool2d`].
    #[track_caller]
    pub fn avg_pool1d<P: Pooling, Output: Dims>(&self, window: P) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Pool1d<P, Pooled = Output>,
    {
        Tensor::wrap_with(self.raw.avg_pool1d(window), |sizes| self.dims.pooled(sizes))
    }

    /// The mean of each window over the last two axes, which are resized as in [`Tensor::max_pool2d`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let pooled = tensor![[1.0, 2.0, 8.0, 7.0], [3.0, 4.0, 6.0, 5.0]].avg_pool2d(2);
    /// assert_eq!(pooled.to_vec::<f32>()?, [2.5, 6.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::max_pool2d`].
    #[track_caller]
    pub fn avg_pool2d<P: Pooling, Output: Dims>(&self, window: P) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Pool2d<P, Pooled = Output>,
    {
        Tensor::wrap_with(self.raw.avg_pool2d(window), |sizes| self.dims.pooled(sizes))
    }

    /// The largest value in each window through the last three axes, which are resized as in [`Tensor::max_pool2d`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let pooled = tensor![[[1.0, 2.0]], [[5.0, 4.0]]].max_pool3d((Const::<2>, Const::<1>, 1));
    /// assert_eq!(pooled.dims(), (Const::<1>, Const::<1>, Dyn(2)));
    /// assert_eq!(pooled.to_vec::<f32>()?, [5.0, 4.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::max_pool2d`].
    #[track_caller]
    pub fn max_pool3d<P: Pooling, Output: Dims>(&self, window: P) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Pool3d<P, Pooled = Output>,
    {
        Tensor::wrap_with(self.raw.max_pool3d(window), |sizes| self.dims.pooled(sizes))
    }

    /// The mean of each window through the last three axes, which are resized as in [`Tensor::max_pool2d`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let pooled = tensor![[[1.0, 2.0]], [[5.0, 4.0]]].avg_pool3d((Const::<2>, Const::<1>, 1));
    /// assert_eq!(pooled.dims(), (Const::<1>, Const::<1>, Dyn(2)));
    /// assert_eq!(pooled.to_vec::<f32>()?, [3.0, 3.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::max_pool2d`].
    #[track_caller]
    pub fn avg_pool3d<P: Pooling, Output: Dims>(&self, window: P) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Pool3d<P, Pooled = Output>,
    {
        Tensor::wrap_with(self.raw.avg_pool3d(window), |sizes| self.dims.pooled(sizes))
    }

    /// Averages the last two axes down to `sizes`, over bins that overlap where the sizes do not divide.
    ///
    /// An axis that is sized at run time keeps its name. A fixed one becomes `Const` or `Dyn`, as its new size is.
    /// A size that is an axis, such as `Height(7)`, gives that axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let pooled = tensor![[1.0, 2.0, 4.0], [3.0, 4.0, 8.0]].adaptive_avg_pool2d((Const::<1>, 2));
    /// assert_eq!(pooled.dims(), (Const::<1>, Dyn(2)));
    /// assert_eq!(pooled.to_vec::<f32>()?, [2.5, 4.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a new or an old size is 0.
    #[track_caller]
    pub fn adaptive_avg_pool2d<Height: Copy, Width: Copy, Output: Dims>(
        &self,
        sizes: (Height, Width),
    ) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Resample<(Height, Width), Resampled = Output>,
    {
        let dims = self.dims.resampled(sizes);
        let sizes = [D::RANK - 2, D::RANK - 1].map(|position| dims.sizes().as_ref()[position]);
        Tensor::wrap(self.raw.adaptive_avg_pool2d(sizes), dims)
    }

    /// Resamples the last axes to `sizes`, a tuple of one to three lengths, or axes such as `Height(32)`.
    ///
    /// An axis that is sized at run time keeps its name. A fixed one becomes `Const` or `Dyn`, as its new size is.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let row = tensor![[0.0, 4.0]];
    /// assert_eq!(row.interpolate((1, 4), Interpolation::Nearest).to_vec::<f32>()?, [0.0, 0.0, 4.0, 4.0]);
    /// assert_eq!(row.interpolate((1, 4), Interpolation::Linear).to_vec::<f32>()?, [0.0, 1.0, 3.0, 4.0]);
    /// assert_eq!(row.interpolate((3,), Interpolation::LinearAligned).to_vec::<f32>()?, [0.0, 2.0, 4.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a new or an old size is 0.
    #[track_caller]
    #[doc(alias = "upsample", alias = "resize", alias = "upsample_nearest", alias = "upsample_bilinear")]
    pub fn interpolate<Sizes: Copy, Output: Dims>(&self, sizes: Sizes, mode: Interpolation) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Resample<Sizes, Resampled = Output>,
    {
        let dims = self.dims.resampled(sizes);
        Tensor::wrap(self.raw.interpolate(&dims.sizes().as_ref()[D::RANK - D::COUNT..], mode), dims)
    }
}
