//! Pooling as layers, for a model that keeps its windows in fields. Each is also a method of [`Tensor`].

use super::{Generator, Module, ToDevice};
use crate::shape::{Length, PerSide, Pool1d, Pool2d, Pool3d, Pooling, Resample};
use crate::{Device, Float, Rng, Tensor};
use std::fmt::Debug;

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

    /// The largest value in each window through the last three axes, which are resized.
    ///
    /// ```
    /// # use dimwise::{nn::MaxPool3d, prelude::*};
    /// assert_eq!(MaxPool3d((2, 1, 2)).forward(&tensor![[[1.0, 5.0]], [[4.0, 2.0]]]).to_vec::<f32>()?, [5.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    MaxPool3d = max_pool3d: Pool3d;

    /// The mean of each window through the last three axes, which are resized.
    ///
    /// ```
    /// # use dimwise::{nn::AvgPool3d, prelude::*};
    /// assert_eq!(AvgPool3d((2, 1, 2)).forward(&tensor![[[1.0, 5.0]], [[4.0, 2.0]]]).to_vec::<f32>()?, [3.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    AvgPool3d = avg_pool3d: Pool3d;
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

macro_rules! adaptive_poolings {
    ($($(#[$doc:meta])* $Layer:ident = $method:ident $(=> $part:tt)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Module)]
        pub struct $Layer<Sizes: Copy + Debug>(
            /// The result's last sizes: a tuple of one to three.
            pub Sizes,
        );

        impl<Sizes: Copy + Debug> $Layer<Sizes> {
            /// Applies the layer.
            ///
            /// # Panics
            #[doc = concat!("As for [`Tensor::", stringify!($method), "`].")]
            #[track_caller]
            pub fn forward<D: Resample<Sizes>, Dev: Device>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D::Resampled, Dev> {
                x.$method(self.0)$(.$part)?
            }
        }

        impl<Sizes: Copy + Debug> ToDevice for $Layer<Sizes> {
            type On<To: Device> = Self;

            fn to<To: Device>(&self, _: &To) -> Self {
                *self
            }
        }
    )*};
}

adaptive_poolings! {
    /// Averages the last one, two or three axes down to given sizes, whatever theirs were.
    ///
    /// ```
    /// # use dimwise::{nn::AdaptiveAvgPool, prelude::*};
    /// assert_close!(AdaptiveAvgPool((Const::<2>,)).forward(&tensor![1.0, 5.0, 3.0]), tensor![3.0, 4.0]);
    /// ```
    #[doc(alias = "AdaptiveAvgPool1d", alias = "AdaptiveAvgPool3d")]
    AdaptiveAvgPool = adaptive_avg_pool;

    /// The largest value in each bin of the last one, two or three axes, which get given sizes.
    ///
    /// ```
    /// # use dimwise::{nn::AdaptiveMaxPool, prelude::*};
    /// assert_close!(AdaptiveMaxPool((Const::<2>,)).forward(&tensor![1.0, 2.0, 3.0]), tensor![2.0, 3.0]);
    /// ```
    #[doc(alias = "AdaptiveMaxPool1d", alias = "AdaptiveMaxPool2d", alias = "AdaptiveMaxPool3d")]
    AdaptiveMaxPool = adaptive_max_pool => 0;
}

/// The largest value in windows that lie at random steps, in training and evaluation alike. The last axes get given
/// sizes.
///
/// ```
/// # use dimwise::{nn::FractionalMaxPool, prelude::*};
/// let pool = FractionalMaxPool::new(2, (Const::<5>, Const::<5>), &mut Rng::new(0));
/// assert_eq!(pool.forward(&Float::ones((One, Dyn(7), Dyn(8)), &Cpu)).shape(), [1, 5, 5]);
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "FractionalMaxPool2d", alias = "FractionalMaxPool3d")]
#[non_exhaustive]
pub struct FractionalMaxPool<Kernel: PerSide, Sizes: Copy + Debug> {
    /// The size of a window.
    pub kernel: Kernel,
    /// The result's last sizes: a tuple of one to three.
    pub sizes: Sizes,
    /// Where the steps come from.
    pub rng: Generator,
}

impl<Kernel: PerSide, Sizes: Copy + Debug> FractionalMaxPool<Kernel, Sizes> {
    /// A layer whose generator is forked from `rng`.
    pub fn new(kernel: Kernel, sizes: Sizes, rng: &mut Rng) -> Self {
        FractionalMaxPool { kernel, sizes, rng: Generator::new(rng.fork()) }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::fractional_max_pool`].
    #[track_caller]
    pub fn forward<D: Resample<Sizes>, Dev: Device>(
        &self,
        x: &Tensor<Float, D, Dev>,
    ) -> Tensor<Float, D::Resampled, Dev> {
        self.rng.with(|rng| x.fractional_max_pool(self.kernel, self.sizes, rng).0)
    }
}

impl<Kernel: PerSide, Sizes: Copy + Debug> ToDevice for FractionalMaxPool<Kernel, Sizes> {
    type On<To: Device> = Self;

    fn to<To: Device>(&self, device: &To) -> Self {
        FractionalMaxPool { rng: self.rng.to(device), ..*self }
    }
}
