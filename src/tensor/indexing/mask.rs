//! Reading and writing where a mask holds.

use crate::backend::Device;
use crate::base::{Int, Kind, Result};
use crate::raw::op;
use crate::shape::{After, BroadcastsTo, Dims, Dyn, Label, Labels, Rank1, Rank2, matching};
use crate::shape::{Dim, HasAxis, IntoDim, Selector};
use crate::tensor::bounds::{IsBool, TensorOrNumber};
use crate::tensor::{Idx, Tensor};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// A copy with `value` where `mask` holds. Both broadcast to this shape, and the precision stays.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let scores = tensor![[1.0, 2.0], [3.0, 4.0]].masked_fill(&tensor![false, true], f32::NEG_INFINITY);
    /// assert_eq!(scores.to_vec::<f32>()?, [1.0, f32::NEG_INFINITY, 3.0, f32::NEG_INFINITY]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If an axis of `mask` or `value` has another size than this tensor's.
    #[track_caller]
    pub fn masked_fill<M: IsBool, Mask: BroadcastsTo<D>, V: TensorOrNumber<K, Dev>>(
        &self,
        mask: &Tensor<M, Mask, Dev>,
        value: V,
    ) -> Tensor<K, After<Mask::Stretched, D>, Dev>
    where
        V::Dims: BroadcastsTo<D>,
    {
        matching::broadcast_to("masked_fill", self.dims, mask.dims);
        matching::broadcast_to("masked_fill", self.dims, value.operand_dims());
        Tensor::wrap(self.raw.masked_fill(&mask.raw, self.meet_value("masked_fill", value)), self.dims)
    }

    /// The elements where `mask`, which broadcasts to this shape, holds. They are in row-major order.
    ///
    /// The result's size depends on the data, so this waits for the device.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].masked_select(&tensor![false, true])?.to_vec::<i64>()?, [2, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the device holds no values, or failed on the way to the mask.
    ///
    /// # Panics
    /// If an axis of `mask` has another size than this tensor's.
    #[track_caller]
    pub fn masked_select<M: IsBool, Mask: BroadcastsTo<D>>(
        &self,
        mask: &Tensor<M, Mask, Dev>,
    ) -> Result<Tensor<K, Rank1, Dev>> {
        matching::broadcast_to("masked_select", self.dims, mask.dims);
        let selected = self.raw.masked_select(&mask.raw)?;
        let dims = (Dyn(selected.numel()),);
        Ok(Tensor::typed(selected, dims))
    }

    /// NumPy's `x[:, mask]`: the positions of `axis` where `mask` holds, along a new axis with the name `kept`.
    ///
    /// The result's size depends on the data, so this waits for the device. For a mask of several axes,
    /// [`flatten`](Tensor::flatten) them in both. To write there, use [`Tensor::nonzero_indices`] and [`Tensor::index_copy`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Point, Xy, Inlier }
    /// let points = tensor![[1, 2], [90, 0], [3, 4]].with_dims((Point, Xy))?;
    /// let near = points.compress(Point, &points.amax(Xy).lt(10), Inlier)?;
    /// assert_eq!((near.dims(), near.to_vec::<i64>()?), ((Inlier(2), Xy(2)), vec![1, 2, 3, 4]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::nonzero_indices`].
    ///
    /// # Panics
    /// If `mask` has another size than `axis`.
    #[track_caller]
    pub fn compress<S: Selector, At, M: IsBool, L: Label>(
        &self,
        _axis: S,
        mask: &Tensor<M, (D::Axis,), Dev>,
        kept: L,
    ) -> Result<Tensor<K, D::Put<L::Dim>, Dev>>
    where
        D: HasAxis<S::Key, At>,
    {
        matching::same_axis("compress", (self.dims.axis(), mask.dims.0), (self.dims, mask.dims));
        op("compress", || {
            let result = self.raw.index_from(D::POSITION as isize, &[&mask.raw])?;
            let (axis,) = (kept,).fit_shape(&[result.shape()[D::POSITION]])?;
            Ok(Tensor::typed(result, self.dims.put(axis)))
        })
    }

    /// A copy with the elements of `source`, in row-major order, where `mask` holds. The mask broadcasts to this shape.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![1, 2, 3].masked_scatter(&tensor![true, false, true], &tensor![8, 9])?;
    /// assert_eq!(x.to_vec::<i64>()?, [8, 2, 9]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `source` has too few elements.
    ///
    /// # Panics
    /// If an axis of `mask` has another size than this tensor's.
    #[track_caller]
    pub fn masked_scatter<M: IsBool, Mask: BroadcastsTo<D>, From: Dims>(
        &self,
        mask: &Tensor<M, Mask, Dev>,
        source: &Tensor<K, From, Dev>,
    ) -> Result<Self> {
        matching::broadcast_to("masked_scatter", self.dims, mask.dims);
        Tensor::try_wrap(self.raw.masked_scatter(&mask.raw, self.try_meet("masked_scatter", source)?), self.dims)
    }

    /// The i64 coordinates of the elements that are not zero or `false`: a row for each, and a column for each axis.
    ///
    /// The result's size depends on the data, so this waits for the device.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[0, 7], [7, 0]].nonzero()?.to_vec::<i64>()?, [0, 1, 1, 0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the device holds no values, or failed on the way to this tensor.
    #[track_caller]
    #[doc(alias = "argwhere")]
    pub fn nonzero(&self) -> Result<Tensor<Int, Rank2, Dev>> {
        let coordinates = self.raw.nonzero()?;
        let dims = (Dyn(coordinates.shape()[0]), Dyn(D::RANK));
        Ok(Tensor::typed(coordinates, dims))
    }

    /// As [`Tensor::nonzero`], with the axis `rows`: more rows than that are left out, and missing ones hold `fill`.
    ///
    /// The size is known, so nothing waits for the device, and it works under `vmap`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![0, 7, 7].nonzero_static(Const::<3>, -1).to_vec::<i64>()?, [1, 2, -1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the result has more elements than can be addressed.
    #[track_caller]
    pub fn nonzero_static<Rows: Dim>(&self, rows: impl IntoDim<Rows>, fill: i64) -> Tensor<Int, (Rows, Dyn), Dev> {
        let rows = rows.into_dim();
        Tensor::wrap(self.raw.nonzero_static(rows.size(), fill), (rows, Dyn(D::RANK)))
    }

    /// The i64 positions of the elements that are not zero or `false`, along a new axis with the name `found`.
    ///
    /// Of `(Node,)` they point into `Node`. Of several axes they count in row-major order, as [`Tensor::take`] does.
    /// The result's size depends on the data, so this waits for the device.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Node, Kept }
    /// let kept: Tensor<Idx<Node>, (Kept,)> = tensor![true, false, true].with_axis(Last, Node).nonzero_indices(Kept)?;
    /// assert_eq!(kept.to_vec::<i64>()?, [0, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::nonzero`], or if `found` has a size and another number are found.
    #[track_caller]
    #[doc(alias = "flatnonzero")]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn nonzero_indices<L: Label>(&self, found: L) -> Result<Tensor<Idx<D::Merged>, (L::Dim,), Dev>> {
        op("nonzero_indices", || {
            let positions = self.raw.reshape(&[self.numel() as isize])?.nonzero()?.squeeze(1)?;
            let dims = (found,).fit_shape(positions.shape())?;
            Ok(Tensor::typed(positions, dims))
        })
    }
}
