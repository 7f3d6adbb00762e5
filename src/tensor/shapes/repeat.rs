//! Stretching and repeating.

use crate::backend::Device;
use crate::base::{Kind, Result, Shape};
use crate::raw::op;
use crate::shape::{Broadcast, Broadcasted, Label, Labels};
use crate::shape::{BroadcastsTo, Dim, Dims, HasAxes, HasAxis, IntoDims, Length, Scale, Selector, matching};
use crate::tensor::{
    Tensor,
    bounds::{Arithmetic, IsInt},
};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// A view stretched to `dims`, which this shape must [broadcast to](BroadcastsTo). Nothing is copied.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch }
    /// let rows = tensor![1, 2].expand((Batch(2), Const::<2>));
    /// assert_eq!(rows.to_vec::<i64>()?, [1, 2, 1, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If an axis that does not stretch has another size in `dims`.
    #[track_caller]
    #[doc(alias = "broadcast_to")]
    pub fn expand<To: Dims>(&self, dims: impl IntoDims<To>) -> Tensor<K, To, Dev>
    where
        D: BroadcastsTo<To>,
    {
        self.stretched("expand", dims.into_dims())
    }

    /// A view stretched to the shape of `other`, which may be of any kind.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let mask = tensor![true, false].expand_as(&tensor![[1.0, 2.0], [3.0, 4.0]]);
    /// assert_eq!(mask.to_vec::<bool>()?, [true, false, true, false]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::expand`].
    #[track_caller]
    pub fn expand_as<To: Dims>(&self, other: &Tensor<impl Kind, To, impl Device>) -> Tensor<K, To, Dev>
    where
        D: BroadcastsTo<To>,
    {
        self.stretched("expand_as", other.dims)
    }

    /// A view stretched to `dims`, with each axis put where `dims` has its name. Nothing is copied.
    ///
    /// This is broadcasting by name: the axes may stand anywhere in `dims`, and in any order.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Channel, Seq }
    /// let x = Float::ones((Batch(1), Channel(2), Seq(2)), &Cpu);
    /// let gains = tensor![10.0, 20.0].with_axis(Last, Channel);
    /// assert_eq!((&x * gains.align_to(x.dims())).to_vec::<f32>()?, [10.0, 10.0, 20.0, 20.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If an axis has another size in `dims`.
    #[track_caller]
    #[doc(alias = "align_as", alias = "broadcast_like")]
    pub fn align_to<To: HasAxes<D, At>, At>(&self, dims: To) -> Tensor<K, To, Dev> {
        matching::same_parts("align_to", (self.dims, dims.chosen()), (self.dims, dims));
        let aligned = self.raw.shape_op("align_to", || {
            // The missing axes go in front, and then each axis moves to its place.
            let mut sizes = Shape::from_elem(1, To::RANK - D::RANK);
            sizes.extend_from_slice(self.shape());
            let own: Vec<isize> = (-(D::RANK as isize)..0).collect();
            self.raw.expanded(&sizes)?.movedim(&own, To::POSITIONS)?.expanded(dims.sizes().as_ref())
        });
        Tensor::wrap(aligned, dims)
    }

    /// Views of this tensor and `other`, of any kind, stretched to the shape that they [broadcast](Broadcast) to.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (column, row) = (tensor![1, 2].unsqueeze(Last), tensor![true, false].unsqueeze(Axis::<0>));
    /// let (x, mask) = column.broadcast_tensors(&row);
    /// assert_eq!((x.to_vec::<i64>()?, mask.to_vec::<bool>()?), (vec![1, 1, 2, 2], vec![true, false, true, false]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If two axes that are matched differ in size.
    #[track_caller]
    #[doc(alias = "broadcast_arrays")]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn broadcast_tensors<O: Kind, Other: Dims>(
        &self,
        other: &Tensor<O, Other, Dev>,
    ) -> (Tensor<K, Broadcasted<D, Other>, Dev>, Tensor<O, Broadcasted<D, Other>, Dev>)
    where
        D: Broadcast<Other>,
    {
        let dims = matching::broadcast("broadcast_tensors", self.dims, other.dims);
        (self.viewed_as("broadcast_tensors", dims), other.viewed_as("broadcast_tensors", dims))
    }

    /// Undoes [`Tensor::expand`], by summing over the axes on which `dims` stretches to this shape.
    ///
    /// Half precision accumulates in f32, and the sums of integers are i64.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].sum_to_size((Const::<2>, One)).to_vec::<i64>()?, [3, 7]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If an axis of `dims` that does not stretch has another size here.
    #[track_caller]
    pub fn sum_to_size<To: BroadcastsTo<D>>(&self, dims: impl IntoDims<To>) -> Tensor<K, To, Dev>
    where
        K: Arithmetic,
    {
        let dims = dims.into_dims();
        matching::broadcast_to("sum_to_size", self.dims, dims);
        Tensor::wrap(self.raw.sum_to_size(dims.sizes().as_ref()), dims)
    }

    /// The whole of `axis`, `count` times over. The axis is [`Scale`]d.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x: Tensor<Int, (Const<4>,)> = tensor![1, 2].repeat(Const::<2>, Last);
    /// assert_eq!(x.to_vec::<i64>()?, [1, 2, 1, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the result has more elements than can be addressed.
    #[track_caller]
    #[doc(alias = "tile")]
    pub fn repeat<Count: Length, S: Selector, At, Long: Dim>(
        &self,
        count: Count,
        _axis: S,
    ) -> Tensor<K, D::Put<Long>, Dev>
    where
        D: HasAxis<S::Key, At, Axis: Scale<Count, Out = Long>>,
    {
        let mut counts = Shape::from_elem(1, D::RANK);
        counts[D::POSITION] = count.length();
        self.resized(self.raw.repeat(&counts))
    }

    /// Each position of `axis`, `count` times in a row. The axis is [`Scale`]d.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Head }
    /// let heads = tensor![1, 2].with_axis(Last, Head).repeat_interleave(2, Head);
    /// assert_eq!((heads.dims(), heads.to_vec::<i64>()?), ((Head(4),), vec![1, 1, 2, 2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the result has more elements than can be addressed.
    #[track_caller]
    pub fn repeat_interleave<Count: Length, S: Selector, At, Long: Dim>(
        &self,
        count: Count,
        _axis: S,
    ) -> Tensor<K, D::Put<Long>, Dev>
    where
        D: HasAxis<S::Key, At, Axis: Scale<Count, Out = Long>>,
    {
        self.resized(self.raw.repeat_interleave(count.length(), D::POSITION as isize))
    }

    /// Each position of `axis`, as many times in a row as `counts` says for it. The axis becomes `repeated`.
    ///
    /// If that is a bare name, its size depends on the data, and so this waits for the device.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Phoneme, Frame }
    /// let (sounds, durations) = (tensor![7, 8, 9].with_axis(Last, Phoneme), tensor![2, 0, 1].with_axis(Last, Phoneme));
    /// let frames = sounds.repeat_each(&durations, Phoneme, Frame)?;
    /// assert_eq!((frames.dims(), frames.to_vec::<i64>()?), ((Frame(3),), vec![7, 7, 9]));
    /// assert!(sounds.repeat_each(&durations, Phoneme, Frame(4)).is_err());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a count is negative, or `repeated` has a size and the counts add up to another.
    ///
    /// # Panics
    /// If `counts` has another size than `axis`.
    #[track_caller]
    #[doc(alias = "repeat_interleave")]
    pub fn repeat_each<I: IsInt, Counts: BroadcastsTo<(D::Axis,)>, S: Selector, At, L: Label>(
        &self,
        counts: &Tensor<I, Counts, Dev>,
        _axis: S,
        repeated: L,
    ) -> Result<Tensor<K, D::Put<L::Dim>, Dev>>
    where
        D: HasAxis<S::Key, At>,
    {
        matching::broadcast_to("repeat_each", (self.dims.axis(),), counts.dims);
        op("repeat_each", || {
            let total = (L::BARE_PARTS == 0).then(|| repeated.given_size());
            let result = self.raw.repeat_each(counts.as_dyn(), D::POSITION as isize, total)?;
            let (axis,) = (repeated,).fit_shape(&[result.shape()[D::POSITION]])?;
            Ok(Tensor::typed(result, self.dims.put(axis)))
        })
    }

    #[track_caller]
    fn stretched<To: Dims>(&self, name: &'static str, dims: To) -> Tensor<K, To, Dev>
    where
        D: BroadcastsTo<To>,
    {
        matching::broadcast_to(name, dims, self.dims);
        self.viewed_as(name, dims)
    }

    /// Stretched to `dims`, which this shape is known to broadcast to.
    #[track_caller]
    fn viewed_as<To: Dims>(&self, name: &'static str, dims: To) -> Tensor<K, To, Dev> {
        Tensor::wrap(self.raw.shape_op(name, || self.raw.expanded(dims.sizes().as_ref())), dims)
    }
}
