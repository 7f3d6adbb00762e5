//! Trading channels for pixels, and dealing channels out among their groups.

use crate::{
    base::{PerAxis, Result, Shape, ensure},
    raw::DynTensor,
};

impl DynTensor {
    /// Spreads each `factor * factor` channels over a square of pixels. The last three axes are the channels, the
    /// height and the width. See [`Tensor::pixel_shuffle`](crate::Tensor::pixel_shuffle).
    ///
    /// # Errors
    /// If there are fewer than three axes, or the square of `factor` does not divide the channels.
    #[track_caller]
    #[doc(alias = "depth_to_space")]
    pub fn pixel_shuffle(&self, factor: usize) -> Result<DynTensor> {
        self.shape_op("pixel_shuffle", || {
            let first = self.channels_of_images()?;
            let channels = self.quotient(first, factor.saturating_mul(factor))?;
            let (height, width) = (self.shape()[first + 1], self.shape()[first + 2]);
            let merged = [channels, height.saturating_mul(factor), width.saturating_mul(factor)];
            self.regrouped(first, &[channels, factor, factor, height, width], [0, 3, 1, 4, 2], merged)
        })
    }

    /// Undoes [`DynTensor::pixel_shuffle`]. See [`Tensor::pixel_unshuffle`](crate::Tensor::pixel_unshuffle).
    ///
    /// # Errors
    /// If there are fewer than three axes, or `factor` does not divide the height and the width.
    #[track_caller]
    #[doc(alias = "space_to_depth")]
    pub fn pixel_unshuffle(&self, factor: usize) -> Result<DynTensor> {
        self.shape_op("pixel_unshuffle", || {
            let first = self.channels_of_images()?;
            let (height, width) = (self.quotient(first + 1, factor)?, self.quotient(first + 2, factor)?);
            let channels = self.shape()[first];
            let merged = [channels.saturating_mul(factor).saturating_mul(factor), height, width];
            self.regrouped(first, &[channels, height, factor, width, factor], [0, 2, 4, 1, 3], merged)
        })
    }

    /// Cuts `axis` into `groups`, and takes a position from each in turn. See
    /// [`Tensor::channel_shuffle`](crate::Tensor::channel_shuffle).
    ///
    /// # Errors
    /// If there is no such axis, or `groups` does not divide it.
    #[track_caller]
    pub fn channel_shuffle(&self, groups: usize, axis: isize) -> Result<DynTensor> {
        self.shape_op("channel_shuffle", || {
            let axis = self.axis(axis)?;
            self.unmerged(axis, [groups, self.quotient(axis, groups)?])?.swapped(axis, axis + 1).merged(axis)
        })
    }

    fn channels_of_images(&self) -> Result<usize> {
        let shape = self.describe();
        ensure!(self.rank() >= 3, Shape, "this needs channels, a height and a width, but the shape is {shape}");
        Ok(self.rank() - 3)
    }

    /// The size of `axis` over `divisor`, which must divide it.
    fn quotient(&self, axis: usize, divisor: usize) -> Result<usize> {
        let (size, shape) = (self.shape()[axis], self.describe());
        ensure!(divisor > 0, Value, "cannot divide axis {} of {shape} by 0", self.axis_name(axis));
        ensure!(
            size.is_multiple_of(divisor),
            Shape,
            "axis {} of {shape} is not a multiple of {divisor}",
            self.axis_name(axis)
        );
        Ok(size / divisor)
    }

    /// Splits the axes from `first` on into `parts`, puts those in `order`, and merges them into `merged`.
    fn regrouped(&self, first: usize, parts: &[usize], order: [usize; 5], merged: [usize; 3]) -> Result<DynTensor> {
        let ending_in = |sizes: &[usize]| -> Shape { self.shape()[..first].iter().chain(sizes).copied().collect() };
        let order: PerAxis<usize> = (0..first).chain(order.map(|part| first + part)).collect();
        self.reshaped(&ending_in(parts))?.permuted(&order).reshaped(&ending_in(&merged))
    }
}
