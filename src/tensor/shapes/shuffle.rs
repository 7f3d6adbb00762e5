//! Trading channels for pixels, and dealing channels out among their groups.

use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Along, Dims, HasAxis, Length, PixelShuffles, PixelUnshuffles, Selector};
use crate::tensor::Tensor;

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Spreads each `factor * factor` channels over a square of pixels, row by row.
    ///
    /// `(.., Channel, Height, Width)` gets fewer channels and longer sides, as [`PixelShuffles`] says.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[[1, 5]], [[2, 6]], [[3, 7]], [[4, 8]]];
    /// let image: Tensor<Int, (Const<1>, Const<2>, Const<4>)> = x.pixel_shuffle(Const::<2>);
    /// assert_eq!(image.to_vec::<i64>()?, [1, 2, 5, 6, 3, 4, 7, 8]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the square of `factor` does not divide the channels.
    #[track_caller]
    #[doc(alias = "depth_to_space")]
    pub fn pixel_shuffle<Factor: Length>(&self, factor: Factor) -> Tensor<K, D::Traded, Dev>
    where
        D: PixelShuffles<Factor>,
    {
        Tensor::wrap_with(self.raw.pixel_shuffle(factor.length()), |sizes| self.dims.traded(sizes))
    }

    /// Undoes [`Tensor::pixel_shuffle`]: each square of `factor * factor` pixels becomes as many channels.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Channel, Height, Width }
    /// let x = tensor![[[1, 2, 5, 6], [3, 4, 7, 8]]].with_dims((Channel, Height, Width))?.pixel_unshuffle(2);
    /// assert_eq!((x.dims(), x.to_vec::<i64>()?), ((Channel(4), Height(1), Width(2)), vec![1, 5, 2, 6, 3, 7, 4, 8]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `factor` does not divide the height and the width.
    #[track_caller]
    #[doc(alias = "space_to_depth")]
    pub fn pixel_unshuffle<Factor: Length>(&self, factor: Factor) -> Tensor<K, D::Traded, Dev>
    where
        D: PixelUnshuffles<Factor>,
    {
        Tensor::wrap_with(self.raw.pixel_unshuffle(factor.length()), |sizes| self.dims.traded(sizes))
    }

    /// Cuts `axis` into `groups` equal parts, and takes a position from each in turn. The shape stays.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![1, 2, 3, 4, 5, 6].channel_shuffle(2, Last).to_vec::<i64>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `groups` does not divide the axis.
    #[track_caller]
    pub fn channel_shuffle<S: Selector + Along, At>(&self, groups: usize, _axis: S) -> Self
    where
        D: HasAxis<S::Key, At>,
    {
        Tensor::wrap(self.raw.channel_shuffle(groups, D::POSITION as isize), self.dims)
    }
}
