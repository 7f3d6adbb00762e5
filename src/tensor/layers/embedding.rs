//! Lookups with settings, and those that reduce bags of ids.

use crate::backend::Device;
use crate::base::{Float, Kind, Result};
use crate::raw::{BagMode, DynTensor, EmbeddingOptions, op};
use crate::shape::{Axes, Dim, Dims, With};
use crate::tensor::{Tensor, bounds::PointsInto};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// As [`Tensor::embedding`], with settings.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let table = tensor![[3.0, 4.0], [0.5, 0.0]].requires_grad();
    /// let rows = tensor![0, 1].embedding_with(&table, EmbeddingOptions::new().padding_idx(1).max_norm(1.0, 2.0))?;
    /// assert_close!(rows, tensor![[0.6, 0.8], [0.5, 0.0]]);
    /// assert_close!(rows.sum_all().backward()?.get(&table).unwrap(), tensor![[1.0, 1.0], [0.0, 0.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an id or the padding id is out of range, or a norm's limit or order is not above 0.
    #[track_caller]
    pub fn embedding_with<Row: Dim, Column: Dim>(
        &self,
        table: &Tensor<Float, (Row, Column), Dev>,
        options: EmbeddingOptions,
    ) -> Result<Tensor<Float, D::Push<Column>, Dev>>
    where
        K: PointsInto<Row>,
    {
        Tensor::try_wrap(self.raw.embedding_with(&table.raw, options), self.dims.push(table.dims.1))
    }

    /// Looks up the ids along the last axis, multiplies each row by its one of `weights`, and reduces them to one row.
    ///
    /// Ids of `(Batch, Word)` and a table of `(Vocab, Hidden)` give `(Batch, Hidden)`. For bags of different sizes,
    /// fill them with a [padding id](EmbeddingOptions::padding_idx), or use [`Tensor::embedding_bag_at`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (table, padded) = (tensor![[9.0], [1.0], [3.0]], EmbeddingOptions::new().padding_idx(0));
    /// let means = tensor![[1, 2], [2, 0]].embedding_bag(&table, None, BagMode::Mean, padded)?;
    /// assert_close!(means, tensor![[2.0], [3.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::embedding_with`], and if the weights have other sizes than the ids.
    #[track_caller]
    #[doc(alias = "per_sample_weights")]
    pub fn embedding_bag<Row: Dim, Column: Dim>(
        &self,
        table: &Tensor<Float, (Row, Column), Dev>,
        weights: Option<&Tensor<Float, D, Dev>>,
        mode: BagMode,
        options: EmbeddingOptions,
    ) -> Result<Tensor<Float, With<D, Column>, Dev>>
    where
        K: PointsInto<Row>,
        D: Axes,
    {
        let weights = weights.map(|weights| table.try_meet("embedding_bag", weights)).transpose()?;
        let bags = self.raw.embedding_bag(&table.raw, None, weights, mode, options);
        Tensor::try_wrap(bags, self.dims.lead().push(table.dims.1))
    }
}

impl<K: Kind, Word: Dim, Dev: Device> Tensor<K, (Word,), Dev> {
    /// As [`Tensor::embedding_bag`], for bags that lie end to end. Each runs from its one of `offsets` to the next.
    ///
    /// Offsets of `(Bag,)` and a table of `(Vocab, Hidden)` give `(Bag, Hidden)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (table, plain) = (tensor![[9.0], [1.0], [3.0]], EmbeddingOptions::new());
    /// let sums = tensor![1, 2, 0].embedding_bag_at(&table, &tensor![0, 2, 2], None, BagMode::Sum, plain)?;
    /// assert_close!(sums, tensor![[4.0], [0.0], [9.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Tensor::embedding_bag`], and unless the offsets start at 0, never fall and stay within the ids.
    #[track_caller]
    pub fn embedding_bag_at<Row: Dim, Column: Dim, I: PointsInto<Word>, Bag: Dim>(
        &self,
        table: &Tensor<Float, (Row, Column), Dev>,
        offsets: &Tensor<I, (Bag,), Dev>,
        weights: Option<&Tensor<Float, (Word,), Dev>>,
        mode: BagMode,
        options: EmbeddingOptions,
    ) -> Result<Tensor<Float, (Bag, Column), Dev>>
    where
        K: PointsInto<Row>,
    {
        let weights = weights.map(|weights| table.try_meet("embedding_bag", weights)).transpose()?;
        let starts = self.try_meet("embedding_bag", offsets)?;
        let bags = self.raw.embedding_bag(&table.raw, Some(starts), weights, mode, options);
        Tensor::try_wrap(bags, (offsets.dims.0, table.dims.1))
    }
}

impl<D: Dims, Dev: Device> Tensor<Float, D, Dev> {
    /// These rows, which `ids` read from a table of `size`, as `options` would have them.
    #[track_caller]
    pub(crate) fn adjusted(self, ids: &DynTensor, size: usize, options: EmbeddingOptions) -> Result<Self> {
        Tensor::try_wrap(op("embedding", || self.raw.as_looked_up(ids, size, options)), self.dims)
    }
}
