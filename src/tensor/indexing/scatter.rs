//! Writing at indices. Each op gives a new tensor, with the shape and precision of the one that it is called on.

use crate::backend::Device;
use crate::base::{Kind, Result, Scalar};
use crate::raw::ScatterReduce;
use crate::shape::reshaping::check_one_for_each_axis;
use crate::shape::{After, AgreesBesides, BroadcastsTo, Dim, Dims, HasAxis, SameRank, Selector, ValuesFit, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Arithmetic, IsInt, Mixes, Numeric, PointsInto, TensorOrNumber};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// A copy with each of `values` at the position of `axis` that `index` gives for it. The last of several wins.
    ///
    /// `index` is as for [`Tensor::gather`]. `values` is a number, or a tensor that broadcasts to `index`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2, 3], [4, 5, 6]].scatter(Last, &tensor![[2], [0]], 0)?;
    /// assert_eq!(x.to_vec::<i64>()?, [1, 2, 0, 0, 5, 6]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range. A negative one counts from the end.
    ///
    /// # Panics
    /// If `index` differs from this tensor in the size of another axis, or from `values` in that of any.
    #[track_caller]
    pub fn scatter<S: Selector, At, I: PointsInto<D::Axis>, Picked: Dims, V: TensorOrNumber<K, Dev>>(
        &self,
        _axis: S,
        index: &Tensor<I, Picked, Dev>,
        values: V,
    ) -> Result<Tensor<K, After<I::Checked, D>, Dev>>
    where
        D: HasAxis<S::Key, At> + AgreesBesides<After<I::Checked, Picked>, At>,
        V::Dims: BroadcastsTo<After<I::Checked, Picked>>,
    {
        self.dims.require_agreement("scatter", index.dims);
        matching::broadcast_to("scatter", index.dims, values.operand_dims());
        let values = self.try_meet_value("scatter", values)?;
        Tensor::try_wrap(self.raw.scatter(D::POSITION as isize, &index.raw, values), self.dims)
    }

    /// As [`Tensor::scatter`], adding each value to what is there.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let counts = tensor![0, 0, 0].scatter_add(Last, &tensor![2, 0, 2, 2], 1)?;
    /// assert_eq!(counts.to_vec::<i64>()?, [1, 0, 3]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::scatter`].
    ///
    /// # Panics
    /// As for [`Tensor::scatter`].
    #[track_caller]
    pub fn scatter_add<S: Selector, At, I: PointsInto<D::Axis>, Picked: Dims, V: TensorOrNumber<K, Dev>>(
        &self,
        _axis: S,
        index: &Tensor<I, Picked, Dev>,
        values: V,
    ) -> Result<Tensor<K, After<I::Checked, D>, Dev>>
    where
        K: Arithmetic,
        D: HasAxis<S::Key, At> + AgreesBesides<After<I::Checked, Picked>, At>,
        V::Dims: BroadcastsTo<After<I::Checked, Picked>>,
    {
        self.dims.require_agreement("scatter_add", index.dims);
        matching::broadcast_to("scatter_add", index.dims, values.operand_dims());
        let values = self.try_meet_value("scatter_add", values)?;
        Tensor::try_wrap(self.raw.scatter_add(D::POSITION as isize, &index.raw, values), self.dims)
    }

    /// As [`Tensor::scatter`], reducing the values that go to one place, along with what is there if `include_self`.
    ///
    /// `values` has the shape of `index`. A place that no value goes to is left as it is.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (groups, values) = (tensor![0, 0, 2], tensor![1.0, 2.0, 5.0]);
    /// let means = tensor![9.0, 9.0, 9.0].scatter_reduce(Last, &groups, &values, ScatterReduce::Mean, false)?;
    /// assert_eq!(means.to_vec::<f32>()?, [1.5, 9.0, 5.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::scatter`].
    ///
    /// # Panics
    /// As for [`Tensor::scatter`].
    #[track_caller]
    #[doc(alias = "segment_reduce")]
    pub fn scatter_reduce<S: Selector, At, I: PointsInto<D::Axis>, Picked: Dims, V: ValuesFit<Picked>>(
        &self,
        _axis: S,
        index: &Tensor<I, Picked, Dev>,
        values: &Tensor<K, V, Dev>,
        reduce: ScatterReduce,
        include_self: bool,
    ) -> Result<Tensor<K, After<I::Checked, D>, Dev>>
    where
        K: Numeric,
        D: HasAxis<S::Key, At> + AgreesBesides<After<I::Checked, Picked>, At>,
    {
        self.dims.require_agreement("scatter_reduce", index.dims);
        matching::same_dims("scatter_reduce", index.dims, values.dims.fitted());
        let values = self.try_meet("scatter_reduce", values)?;
        let reduced = self.raw.scatter_reduce(D::POSITION as isize, &index.raw, values, reduce, include_self);
        Tensor::try_wrap(reduced, self.dims)
    }

    /// A copy with `source` at the positions of `axis` that `index` lists. The last of several wins.
    ///
    /// `source` has the shape that [`Tensor::index_select`] would give.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]].index_copy(Axis::<0>, &tensor![1], &tensor![[8, 9]])?;
    /// assert_eq!(x.to_vec::<i64>()?, [1, 2, 8, 9]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range. A negative one counts from the end.
    ///
    /// # Panics
    /// If an axis of `source` has another size than [`Tensor::index_select`] would give.
    #[track_caller]
    pub fn index_copy<S: Selector, At, I: PointsInto<D::Axis>, X: Dim, V: ValuesFit<After<I::Checked, D::Put<X>>>>(
        &self,
        _axis: S,
        index: &Tensor<I, (X,), Dev>,
        source: &Tensor<K, V, Dev>,
    ) -> Result<Tensor<K, After<I::Checked, D>, Dev>>
    where
        D: HasAxis<S::Key, At>,
    {
        matching::same_dims("index_copy", self.dims.put(index.dims.0), source.dims.fitted());
        let source = self.try_meet("index_copy", source)?;
        Tensor::try_wrap(self.raw.index_copy(D::POSITION as isize, &index.raw, source), self.dims)
    }

    /// As [`Tensor::index_copy`], adding to what is there.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![1, 2].index_add(Last, &tensor![0, 0], &tensor![10, 20])?;
    /// assert_eq!(x.to_vec::<i64>()?, [31, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::index_copy`].
    ///
    /// # Panics
    /// As for [`Tensor::index_copy`].
    #[track_caller]
    pub fn index_add<S: Selector, At, I: PointsInto<D::Axis>, X: Dim, V: ValuesFit<After<I::Checked, D::Put<X>>>>(
        &self,
        _axis: S,
        index: &Tensor<I, (X,), Dev>,
        source: &Tensor<K, V, Dev>,
    ) -> Result<Tensor<K, After<I::Checked, D>, Dev>>
    where
        K: Arithmetic,
        D: HasAxis<S::Key, At>,
    {
        matching::same_dims("index_add", self.dims.put(index.dims.0), source.dims.fitted());
        let source = self.try_meet("index_add", source)?;
        Tensor::try_wrap(self.raw.index_add(D::POSITION as isize, &index.raw, source), self.dims)
    }

    /// As [`Tensor::index_copy`], reducing what goes to one position, along with what is there if `include_self`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (groups, rows) = (tensor![0, 0], tensor![[1, 5], [3, 2]]);
    /// let x = tensor![[9, 9], [9, 9]].index_reduce(Axis::<0>, &groups, &rows, ScatterReduce::Max, false)?;
    /// assert_eq!(x.to_vec::<i64>()?, [3, 5, 9, 9]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::index_copy`].
    ///
    /// # Panics
    /// As for [`Tensor::index_copy`].
    #[track_caller]
    pub fn index_reduce<S: Selector, At, I: PointsInto<D::Axis>, X: Dim, V: ValuesFit<After<I::Checked, D::Put<X>>>>(
        &self,
        _axis: S,
        index: &Tensor<I, (X,), Dev>,
        source: &Tensor<K, V, Dev>,
        reduce: ScatterReduce,
        include_self: bool,
    ) -> Result<Tensor<K, After<I::Checked, D>, Dev>>
    where
        K: Numeric,
        D: HasAxis<S::Key, At>,
    {
        matching::same_dims("index_reduce", self.dims.put(index.dims.0), source.dims.fitted());
        let source = self.try_meet("index_reduce", source)?;
        Tensor::try_wrap(
            self.raw.index_reduce(D::POSITION as isize, &index.raw, source, reduce, include_self),
            self.dims,
        )
    }

    /// A copy with `value` at the positions of `axis` that `index` lists.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2, 3], [4, 5, 6]].index_fill(Last, &tensor![0, -1], 0)?;
    /// assert_eq!(x.to_vec::<i64>()?, [0, 2, 0, 0, 5, 0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range. A negative one counts from the end.
    #[track_caller]
    pub fn index_fill<S: Selector, At, I: PointsInto<D::Axis>, X: Dim, V: Into<Scalar>>(
        &self,
        _axis: S,
        index: &Tensor<I, (X,), Dev>,
        value: V,
    ) -> Result<Tensor<K, After<I::Checked, D>, Dev>>
    where
        K: Mixes<V>,
        D: HasAxis<S::Key, At>,
    {
        Tensor::try_wrap(self.raw.index_fill(D::POSITION as isize, &index.raw, value), self.dims)
    }

    /// A copy with `values` at these positions in row-major order. The last of several wins.
    ///
    /// `values` is a number, or a tensor that broadcasts to `index`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].put(&tensor![1, -1], &tensor![8, 9])?.to_vec::<i64>()?, [1, 8, 3, 9]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range. A negative one counts from the end.
    ///
    /// # Panics
    /// If `values` differs from `index` in the size of an axis.
    #[track_caller]
    pub fn put<I: PointsInto<D::Merged>, Picked: Dims, V: TensorOrNumber<K, Dev>>(
        &self,
        index: &Tensor<I, Picked, Dev>,
        values: V,
    ) -> Result<Self>
    where
        V::Dims: BroadcastsTo<Picked>,
    {
        matching::broadcast_to("put", index.dims, values.operand_dims());
        Tensor::try_wrap(self.raw.put(&index.raw, self.try_meet_value("put", values)?), self.dims)
    }

    /// As [`Tensor::put`], adding to what is there.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].put_add(&tensor![1, 1], 10)?.to_vec::<i64>()?, [1, 22, 3, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::put`].
    ///
    /// # Panics
    /// As for [`Tensor::put`].
    #[track_caller]
    pub fn put_add<I: PointsInto<D::Merged>, Picked: Dims, V: TensorOrNumber<K, Dev>>(
        &self,
        index: &Tensor<I, Picked, Dev>,
        values: V,
    ) -> Result<Self>
    where
        K: Arithmetic,
        V::Dims: BroadcastsTo<Picked>,
    {
        matching::broadcast_to("put_add", index.dims, values.operand_dims());
        Tensor::try_wrap(self.raw.put_add(&index.raw, self.try_meet_value("put_add", values)?), self.dims)
    }

    /// A copy with `update`, of the same rank, in the window whose corner is `starts`. They are clamped so that it fits.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![1, 2, 3, 4].dynamic_update_slice(&tensor![8, 9], &tensor![3])?;
    /// assert_eq!(x.to_vec::<i64>()?, [1, 2, 8, 9]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::dynamic_slice`].
    #[track_caller]
    pub fn dynamic_update_slice<Part: Dims, I: IsInt, X: Dim>(
        &self,
        update: &Tensor<K, Part, Dev>,
        starts: &Tensor<I, (X,), Dev>,
    ) -> Result<Self>
    where
        D: SameRank<Part>,
    {
        const { check_one_for_each_axis(D::SPECS, "starts", X::SPEC.size()) };
        let update = self.try_meet("dynamic_update_slice", update)?;
        Tensor::try_wrap(self.raw.dynamic_update_slice(update, &starts.raw), self.dims)
    }
}
