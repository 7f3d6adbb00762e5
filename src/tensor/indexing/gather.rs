//! Reading at indices.

use crate::backend::Device;
use crate::base::{Int, Kind, Result};
use crate::shape::reshaping::check_one_for_each_axis;
use crate::shape::{After, AgreesBesides, Dim, Dims, HasAxis, SameRank, Selector};
use crate::tensor::Tensor;
use crate::tensor::bounds::{IsInt, PointsInto};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The positions of `axis` that `index` lists. A negative one counts from the end.
    ///
    /// The index's one axis takes the place of `axis`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Sample, Batch }
    /// let data = tensor![[1, 2], [3, 4], [5, 6]].with_axis(Axis::<0>, Sample);
    /// let batch = data.index_select(Sample, &tensor![-1, 0].with_axis(Last, Batch))?;
    /// assert_eq!((batch.dims(), batch.to_vec::<i64>()?), ((Batch(2), Const::<2>), vec![5, 6, 1, 2]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range.
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn index_select<S: Selector, At, I: PointsInto<D::Axis>, X: Dim>(
        &self,
        _axis: S,
        index: &Tensor<I, (X,), Dev>,
    ) -> Result<Tensor<K, After<I::Checked, D::Put<X>>, Dev>>
    where
        D: HasAxis<S::Key, At>,
    {
        Tensor::try_wrap(self.raw.index_select(D::POSITION as isize, &index.raw), self.dims.put(index.dims.0))
    }

    /// For each element of `index`, the element at that position of `axis`. A negative one counts from the end.
    ///
    /// `index` has this tensor's axes apart from the chosen one, and the result has its shape.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let scores = tensor![[0.1, 0.9], [0.8, 0.2]];
    /// assert_eq!(scores.gather(Last, &tensor![1, 0].unsqueeze(Last))?.to_vec::<f32>()?, [0.9, 0.8]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range.
    ///
    /// # Panics
    /// If `index` differs in the size of another axis.
    #[track_caller]
    #[doc(alias = "take_along_dim", alias = "take_along_axis")]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn gather<S: Selector, At, I: PointsInto<D::Axis>, Picked: Dims>(
        &self,
        _axis: S,
        index: &Tensor<I, Picked, Dev>,
    ) -> Result<Tensor<After<I::Checked, K>, After<I::Checked, Picked>, Dev>>
    where
        D: HasAxis<S::Key, At> + AgreesBesides<After<I::Checked, Picked>, At>,
    {
        self.dims.require_agreement("gather", index.dims);
        Tensor::try_wrap(self.raw.gather(D::POSITION as isize, &index.raw), index.dims)
    }

    /// The elements at these positions in row-major order. The result has the shape of `index`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].take(&tensor![2, -1])?.to_vec::<i64>()?, [3, 4]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of range.
    #[track_caller]
    pub fn take<I: PointsInto<D::Merged>, Picked: Dims>(
        &self,
        index: &Tensor<I, Picked, Dev>,
    ) -> Result<Tensor<K, After<I::Checked, Picked>, Dev>> {
        Tensor::try_wrap(self.raw.take(&index.raw), index.dims)
    }

    /// The row of `table` for each of these ids.
    ///
    /// Ids of `(Batch, Seq)` and a table of `(Vocab, Hidden)` give `(Batch, Seq, Hidden)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let table = tensor![[0.0, 0.5], [1.0, 1.5], [2.0, 2.5]];
    /// assert_eq!(tensor![2, 0].embedding(&table)?.to_vec::<f32>()?, [2.0, 2.5, 0.0, 0.5]);
    /// assert!(tensor![-1].embedding(&table).is_err());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an id is negative or too large.
    #[track_caller]
    pub fn embedding<T: Kind, Row: Dim, Column: Dim>(
        &self,
        table: &Tensor<T, (Row, Column), Dev>,
    ) -> Result<Tensor<T, D::Push<Column>, Dev>>
    where
        K: PointsInto<Row>,
    {
        Tensor::try_wrap(self.raw.embedding(&table.raw), self.dims.push(table.dims.1))
    }

    /// The new last axis `classes`, of i64, which is 1 at each of these labels and 0 elsewhere.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Class = 3 }
    /// assert_eq!(tensor![2, 0].one_hot(Class)?.to_vec::<i64>()?, [0, 0, 1, 1, 0, 0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a label is negative or too large.
    #[track_caller]
    pub fn one_hot<Classes: Dim>(&self, classes: Classes) -> Result<Tensor<Int, D::Push<Classes>, Dev>>
    where
        K: PointsInto<Classes>,
    {
        Tensor::try_wrap(self.raw.one_hot(classes.size()), self.dims.push(classes))
    }

    /// The window of shape `window` whose corner is `starts`, which are clamped so that it fits.
    ///
    /// `starts` has one entry for each axis. It stays on its device, so nothing waits for it.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[1, 2, 3], [4, 5, 6]];
    /// assert_eq!(x.dynamic_slice(&tensor![1, 9], (One, Const::<2>))?.to_vec::<i64>()?, [5, 6]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `starts` has another length, or the window is larger than this tensor.
    #[track_caller]
    pub fn dynamic_slice<I: IsInt, X: Dim, Part: Dims>(
        &self,
        starts: &Tensor<I, (X,), Dev>,
        window: Part,
    ) -> Result<Tensor<K, Part, Dev>>
    where
        D: SameRank<Part>,
    {
        const { check_one_for_each_axis(D::SPECS, "starts", X::SPEC.size()) };
        Tensor::try_wrap(self.raw.dynamic_slice(&starts.raw, window.sizes().as_ref()), window)
    }
}
