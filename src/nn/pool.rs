//! Pooling as layers, for a model that keeps its windows in fields. Each is also a method of [`Tensor`].

use super::{Module, ToDevice};
use crate::shape::{Length, Pool1d, Pool2d, Pooling, Resample};
use crate::{Device, Float, Tensor};

macro_rules! poolings {
    ($($(#[$doc:meta])* $Layer:ident = $method:ident: $Rule:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Module)]
        pub struct $Layer<Window: Pooling>(
            /// A kernel size, or [`PoolOptions`](crate::options::PoolOptions).
            pub Window,
        );

        impl<Window: Pooling> $Layer<Window> {
            /// Applies the layer.
            ///
            /// # Panics
            #[doc = concat!("As for [`Tensor::", stringify!($method), "`].")]
            #[track_caller]
            pub fn forward<D: $Rule<Window>, Dev: Device>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D::Pooled, Dev> {
                x.$method(self.0)
            }
        }

        impl<Window: Pooling> ToDevice for $Layer<Window> {
            type On<To: Device> = Self;

            fn to<To: Device>(&self, _: &To) -> Self {
                *self
            }
        }
    )*};
}

poolings! {
    /// The largest value in each window along the last axis, which is resized.
    ///
    /// ```
    /// # use dimwise::{nn::MaxPool1d, prelude::*};
    /// assert_close!(MaxPool1d(Const::<2>).forward(&tensor![1.0, 5.0, 4.0, 2.0]), tensor![5.0, 4.0]);
    /// ```
    MaxPool1d = max_pool1d: Pool1d;

    /// The largest value in each window over the last two axes, which are resized.
    ///
    /// ```
    /// # use dimwise::{nn::MaxPool2d, prelude::*};
    /// assert_close!(MaxPool2d(Const::<2>).forward(&tensor![[1.0, 5.0], [4.0, 2.0]]), tensor![[5.0]]);
    /// ```
    MaxPool2d = max_pool2d: Pool2d;

    /// The mean of each window along the last axis, which is resized.
    ///
    /// ```
    /// # use dimwise::{nn::AvgPool1d, prelude::*};
    /// assert_close!(AvgPool1d(Const::<2>).forward(&tensor![1.0, 5.0, 6.0, 2.0]), tensor![3.0, 4.0]);
    /// ```
    AvgPool1d = avg_pool1d: Pool1d;

    /// The mean of each window over the last two axes, which are resized.
    ///
    /// ```
    /// # use dimwise::{nn::AvgPool2d, prelude::*};
    /// assert_close!(AvgPool2d(Const::<2>).forward(&tensor![[1.0, 5.0], [4.0, 2.0]]), tensor![[3.0]]);
    /// ```
    AvgPool2d = avg_pool2d: Pool2d;
}

/// Averages the last two axes down to a height and a width, whatever their sizes were.
///
/// ```
/// # use dimwise::{nn::AdaptiveAvgPool2d, prelude::*};
/// let pool = AdaptiveAvgPool2d(Const::<1>, Const::<2>);
/// assert_close!(pool.forward(&tensor![[1.0, 5.0], [3.0, 1.0]]), tensor![[2.0, 3.0]]);
/// ```
#[derive(Clone, Copy, Debug, Module)]
pub struct AdaptiveAvgPool2d<Height: Length, Width: Length>(
    /// The result's height.
    pub Height,
    /// The result's width.
    pub Width,
);

impl<Height: Length, Width: Length> AdaptiveAvgPool2d<Height, Width> {
    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::adaptive_avg_pool2d`].
    #[track_caller]
    pub fn forward<D: Resample<(Height, Width)>, Dev: Device>(
        &self,
        x: &Tensor<Float, D, Dev>,
    ) -> Tensor<Float, D::Resampled, Dev> {
        x.adaptive_avg_pool2d((self.0, self.1))
    }
}

impl<Height: Length, Width: Length> ToDevice for AdaptiveAvgPool2d<Height, Width> {
    type On<To: Device> = Self;

    fn to<To: Device>(&self, _: &To) -> Self {
        *self
    }
}
