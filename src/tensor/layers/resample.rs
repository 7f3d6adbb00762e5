//! Resampling by a factor, to any number of bins, and at given points.

use crate::backend::Device;
use crate::base::Kind;
use crate::raw::{GridOptions, Interpolation};
use crate::shape::{Dims, Factors, Resample, Samples};
use crate::tensor::{Tensor, bounds::IsFloat};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// As [`Tensor::adaptive_avg_pool2d`], for the last one, two or three axes.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![1.0, 2.0, 4.0].adaptive_avg_pool((Const::<2>,)), tensor![1.5, 3.0]);
    /// ```
    ///
    /// # Panics
    /// If a new or an old size is 0.
    #[track_caller]
    #[doc(alias = "adaptive_avg_pool1d", alias = "adaptive_avg_pool3d")]
    pub fn adaptive_avg_pool<Sizes: Copy, Output: Dims>(&self, sizes: Sizes) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Resample<Sizes, Resampled = Output>,
    {
        let dims = self.dims.resampled(sizes);
        Tensor::wrap(self.raw.adaptive_avg_pool(&dims.sizes().as_ref()[D::RANK - D::COUNT..]), dims)
    }

    /// As [`Tensor::interpolate`], with each of the last axes stretched by one of `factors`, and its size rounded down.
    ///
    /// The new positions are spaced by the factor itself, and not by the ratio of the sizes, unless the corners are
    /// aligned or the mode is `Area`. An axis whose size stays is left as it is. A fixed axis becomes `Dyn`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let row = tensor![[0.0, 4.0]].interpolate_by([1.0, 2.0], Interpolation::Linear);
    /// assert_eq!((row.dims(), row.to_vec::<f32>()?), ((Dyn(1), Dyn(4)), vec![0.0, 1.0, 3.0, 4.0]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a factor is not positive and finite, or a new or an old size is 0.
    #[track_caller]
    #[doc(alias = "scale_factor")]
    pub fn interpolate_by<F: Factors, Output: Dims>(&self, factors: F, mode: Interpolation) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Resample<F::Sizes, Resampled = Output>,
    {
        Tensor::wrap_with(self.raw.interpolate_by(factors.as_ref(), mode), |sizes| {
            self.dims.resampled(F::last_of(sizes))
        })
    }

    /// Reads each image at the points in `grid`, whose coordinates run from -1 to 1 across it.
    ///
    /// `(Batch, Channel, Height, Width)` with a grid of `(Batch, Rows, Columns, 2)` is
    /// `(Batch, Channel, Rows, Columns)`. Volumes have one more axis in each. A point is `(x, y)` or `(x, y, z)`, so it
    /// starts with the width. Gradients reach both the images and the grid.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (image, grid) = (tensor![[[[1.0, 2.0], [3.0, 4.0]]]], tensor![[[[0.0, 0.0], [1.0, -1.0]]]]);
    /// assert_close!(image.grid_sample(&grid, GridOptions::new()), tensor![[[[2.5, 0.5]]]]);
    /// assert_close!(image.grid_sample(&grid, GridOptions::new().align_corners()), tensor![[[[2.5, 2.0]]]]);
    /// ```
    ///
    /// # Panics
    /// If the batches differ, a point has another number of coordinates, an image is empty, or a mode is not one of
    /// those that [`GridOptions`] lists.
    #[track_caller]
    #[doc(alias = "grid_sampler_2d", alias = "grid_sampler_3d")]
    pub fn grid_sample<Grid: Dims, Output: Dims>(
        &self,
        grid: &Tensor<K, Grid, Dev>,
        options: GridOptions,
    ) -> Tensor<K, Output, Dev>
    where
        K: IsFloat,
        D: Samples<Grid, Sampled = Output>,
    {
        Tensor::wrap(self.raw.grid_sample(self.meet("grid_sample", grid), options), self.dims.sampled(grid.dims))
    }
}
