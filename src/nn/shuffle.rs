//! Shuffles of pixels and channels as layers. Each is also a method of [`Tensor`].

use super::{Module, ToDevice};
use crate::shape::{HasChannels, Length, PixelShuffles, PixelUnshuffles};
use crate::{Axis, Device, Kind, Tensor};

macro_rules! shuffles {
    ($($(#[$doc:meta])* $Layer:ident = $method:ident: $Rule:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Module)]
        pub struct $Layer<Factor: Length>(
            /// The side of the square of pixels.
            pub Factor,
        );

        impl<Factor: Length> $Layer<Factor> {
            /// Applies the layer.
            ///
            /// # Panics
            #[doc = concat!("As for [`Tensor::", stringify!($method), "`].")]
            #[track_caller]
            pub fn forward<K: Kind, D: $Rule<Factor>, Dev: Device>(&self, x: &Tensor<K, D, Dev>) -> Tensor<K, D::Traded, Dev> {
                x.$method(self.0)
            }
        }

        impl<Factor: Length> ToDevice for $Layer<Factor> {
            type On<To: Device> = Self;

            fn to<To: Device>(&self, _: &To) -> Self {
                *self
            }
        }
    )*};
}

shuffles! {
    /// Spreads channels over squares of pixels. The last three axes are resized.
    ///
    /// ```
    /// # use dimwise::{nn::PixelShuffle, prelude::*};
    /// let x = tensor![[[1.0]], [[2.0]], [[3.0]], [[4.0]]];
    /// assert_close!(PixelShuffle(Const::<2>).forward(&x), tensor![[[1.0, 2.0], [3.0, 4.0]]]);
    /// ```
    PixelShuffle = pixel_shuffle: PixelShuffles;

    /// Gathers squares of pixels into channels. The last three axes are resized.
    ///
    /// ```
    /// # use dimwise::{nn::PixelUnshuffle, prelude::*};
    /// let x = tensor![[[1.0, 2.0], [3.0, 4.0]]];
    /// assert_close!(PixelUnshuffle(Const::<2>).forward(&x), tensor![[[1.0]], [[2.0]], [[3.0]], [[4.0]]]);
    /// ```
    PixelUnshuffle = pixel_unshuffle: PixelUnshuffles;
}

/// Cuts the channels of `(Batch, Channel, ..)` into groups, and takes one from each in turn. The shape stays.
///
/// ```
/// # use dimwise::{nn::ChannelShuffle, prelude::*};
/// assert_close!(ChannelShuffle(2).forward(&tensor![[1.0, 2.0, 3.0, 4.0]]), tensor![[1.0, 3.0, 2.0, 4.0]]);
/// ```
#[derive(Clone, Copy, Debug, Module)]
pub struct ChannelShuffle(
    /// The number of groups.
    pub usize,
);

impl ChannelShuffle {
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::channel_shuffle`].
    #[track_caller]
    pub fn forward<K: Kind, D: HasChannels<Channel>, Channel, Dev: Device>(
        &self,
        x: &Tensor<K, D, Dev>,
    ) -> Tensor<K, D, Dev> {
        x.channel_shuffle(self.0, Axis::<1>)
    }
}

impl ToDevice for ChannelShuffle {
    type On<To: Device> = Self;

    fn to<To: Device>(&self, _: &To) -> Self {
        *self
    }
}
