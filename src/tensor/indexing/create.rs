//! Making indices that know their axis.

use super::{Idx, PointsInto};
use crate::backend::Device;
use crate::base::{Int, IntType::I64, Kind, Result};
use crate::raw::Rng;
use crate::shape::{After, Axes, Dim, Dims, IntoDim, IntoDims, Label};
use crate::tensor::{Tensor, bounds::IsInt};

impl<A: Dim> Idx<A> {
    /// Every position along `axis`, in order, as i64.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq }
    /// let positions: Tensor<Idx<Seq>, (Seq,)> = Idx::arange(Seq(3), &Cpu) + 10;
    /// assert_eq!(positions.to_vec::<i64>()?, [10, 11, 12]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn arange<Dev: Device>(axis: impl IntoDim<A>, device: &Dev) -> Tensor<Self, (A,), Dev> {
        Int::arange(axis, device).into_indices()
    }

    /// Every position along `axis`, in a random order, as i64.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Example }
    /// let order = Idx::randperm(Example(4), &mut Rng::new(0), &Cpu);
    /// assert_close!(order.sort(Example, Order::Ascending).0, tensor![0, 1, 2, 3]);
    /// ```
    #[track_caller]
    pub fn randperm<Dev: Device>(axis: impl IntoDim<A>, rng: &mut Rng, device: &Dev) -> Tensor<Self, (A,), Dev> {
        Int::randperm(axis, rng, device).into_indices()
    }

    /// A tensor of the shape `dims`, of i64 positions that are uniform over `axis`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq, Vocab }
    /// let ids = Idx::randint((Seq(100),), Vocab(6), &mut Rng::new(0), &Cpu);
    /// assert_eq!((ids.amin_all().item::<i64>()?, ids.amax_all().item::<i64>()?), (0, 5));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `axis` is empty.
    #[track_caller]
    pub fn randint<D: Dims, Dev: Device>(
        dims: impl IntoDims<D>,
        axis: impl IntoDim<A>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Self, D, Dev> {
        Int::randint(dims, 0..signed_size(axis.into_dim()), rng, device).into_indices()
    }

    /// A tensor of the shape `dims`, with the i64 `position` everywhere. The op that takes it checks its range.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Vocab }
    /// assert_eq!(Idx::<Vocab>::full((Batch(2), One), 1, &Cpu).to_vec::<i64>()?, [1, 1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `dims` has more elements than can be addressed.
    #[track_caller]
    pub fn full<D: Dims, Dev: Device>(dims: impl IntoDims<D>, position: i64, device: &Dev) -> Tensor<Self, D, Dev> {
        Int::full(dims, position, device).into_indices()
    }

    /// A tensor of these `i64` positions, in row-major order. The op that takes them checks their range.
    ///
    /// For another element type, use [`Tensor::from_vec`] and then [`Tensor::pointing_into`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq, Vocab }
    /// let ids = Idx::<Vocab>::from_vec(vec![7, 0], (Seq(2),), &Cpu)?;
    /// assert_eq!(ids.to_vec::<i64>()?, [7, 0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dims` has another number of elements.
    #[track_caller]
    pub fn from_vec<D: Dims, Dev: Device>(
        values: Vec<i64>,
        dims: impl IntoDims<D>,
        device: &Dev,
    ) -> Result<Tensor<Self, D, Dev>> {
        Ok(Int::from_vec(values, dims, device)?.into_indices())
    }
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The same integers, as positions along `axis`. [`to_int`](Tensor::to_int) forgets the axis again.
    ///
    /// Only the type changes: this takes your word for the axis, and the op that takes the indices checks their range.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Vocab }
    /// let ids: Tensor<Idx<Vocab>, _> = Tensor::from_slice(b"hi", (Dyn(2),), &Cpu)?.pointing_into(Vocab);
    /// assert_eq!((ids.dtype(), ids.to_vec::<u8>()?), (U8, b"hi".to_vec()));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn pointing_into<L: Label>(&self, _axis: L) -> Tensor<Idx<L::Dim>, D, Dev>
    where
        K: IsInt,
    {
        Tensor::typed(self.raw.unchanged(), self.dims)
    }

    /// Splits positions along two merged axes into i64 positions along each. `parts` gives their sizes.
    ///
    /// `Idx<Prod<A, B>>` gives `Idx<A>` and `Idx<B>`. Of more axes, the last is split off and the others stay merged.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Beam, Vocab }
    /// let scores = tensor![[0.1, 0.2, 0.3], [0.4, 0.9, 0.5]].with_dims((Beam, Vocab))?;
    /// let (beam, token) = scores.argmax((Beam, Vocab)).unravel(scores.dims());
    /// assert_eq!((beam.item::<i64>()?, token.item::<i64>()?), (1, 1));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "unravel_index", alias = "divmod")]
    #[allow(clippy::type_complexity, reason = "the signature states the rule")]
    pub fn unravel<P: Axes>(
        &self,
        parts: P,
    ) -> (
        Tensor<Idx<After<K::Checked, <P::Lead as Dims>::Merged>>, D, Dev>,
        Tensor<Idx<After<K::Checked, P::Last>>, D, Dev>,
    )
    where
        K: PointsInto<P::Merged>,
    {
        // No position lies along an empty axis, and the op that takes the parts will say so.
        let (merged, inner) = (self.to_int().to_dtype(I64).raw, signed_size(parts.last()).max(1));
        (Tensor::wrap(merged.floor_divide(inner), self.dims), Tensor::wrap(merged.remainder(inner), self.dims))
    }
}

impl<D: Dims, Dev: Device> Tensor<Int, D, Dev> {
    fn into_indices<A: Dim>(self) -> Tensor<Idx<A>, D, Dev> {
        Tensor::typed(self.raw, self.dims)
    }
}

fn signed_size(axis: impl Dim) -> i64 {
    i64::try_from(axis.size()).unwrap_or(i64::MAX)
}
