//! Padding.

use crate::backend::Device;
use crate::base::{Kind, Scalar};
use crate::raw::PadMode;
use crate::shape::{Dim, Dims, HasAxis, Length, Pad, Resized, Selector, Start};
use crate::tensor::{Tensor, bounds::Mixes};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Adds `before` and `after` positions at the ends of `axis`, filled as `mode` says. The axis is [`Pad`]ded.
    ///
    /// To crop, use [`Tensor::narrow`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![1, 2, 3];
    /// assert_eq!(x.pad(Last, 2, 1, PadMode::Reflect).to_vec::<i64>()?, [3, 2, 1, 2, 3, 2]);
    /// let fixed: Tensor<Int, (Const<4>,)> = x.pad(Last, Const::<1>, Const::<0>, PadMode::Zeros);
    /// assert_eq!(fixed.to_vec::<i64>()?, [0, 1, 2, 3]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the axis is too short for the mode, or the result has more elements than can be addressed.
    #[track_caller]
    pub fn pad<S: Selector, At, Before: Length, After: Length, Padded: Dim>(
        &self,
        _axis: S,
        before: Before,
        after: After,
        mode: PadMode,
    ) -> Tensor<K, D::Put<Padded>, Dev>
    where
        D: HasAxis<S::Key, At, Axis: Pad<Before, After, Out = Padded>>,
    {
        self.resized(self.raw.pad(&widths(D::POSITION, before.length(), after.length()), mode))
    }

    /// As [`Tensor::pad`], filling with `value`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![7, 8].pad_constant(Last, 0, 2, -100).to_vec::<i64>()?, [7, 8, -100, -100]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the result has more elements than can be addressed.
    #[track_caller]
    #[doc(alias = "constant_pad_nd")]
    pub fn pad_constant<S: Selector, At, Before: Length, After: Length, V: Into<Scalar>, Padded: Dim>(
        &self,
        _axis: S,
        before: Before,
        after: After,
        value: V,
    ) -> Tensor<K, D::Put<Padded>, Dev>
    where
        D: HasAxis<S::Key, At, Axis: Pad<Before, After, Out = Padded>>,
        K: Mixes<V>,
    {
        self.resized(self.raw.pad_constant(&widths(D::POSITION, before.length(), after.length()), value))
    }

    /// Puts zeros before, after and between the positions of `axis`, which is [`Resized`] at run time.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![1, 2].pad_interior(Last, 1, 0, 2).to_vec::<i64>()?, [0, 1, 0, 0, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the result has more elements than can be addressed.
    #[track_caller]
    #[doc(alias = "dilate")]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn pad_interior<S: Selector, At>(
        &self,
        _axis: S,
        before: usize,
        after: usize,
        between: usize,
    ) -> Tensor<K, D::Put<Resized<D::Axis, usize>>, Dev>
    where
        D: HasAxis<S::Key, At>,
    {
        self.resized(self.raw.pad_interior(&[(D::POSITION.start(), before, after, between)]))
    }
}

fn widths(axis: usize, before: usize, after: usize) -> [(isize, isize, isize); 1] {
    [(axis.start(), before.start(), after.start())]
}
