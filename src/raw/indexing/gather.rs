//! Reading at indices.

use crate::{
    backend::Combine,
    base::{DType, Result, Shape, ensure},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// The positions of `axis` that `index` lists. See [`Tensor::index_select`](crate::Tensor::index_select).
    ///
    /// # Errors
    /// If there is no such axis, or `index` is not `Int`, has several axes or holds a value out of range.
    #[track_caller]
    pub fn index_select(&self, axis: isize, index: &DynTensor) -> Result<DynTensor> {
        op("index_select", || self.along(axis, |x, axis| x.gathered(axis, &x.spread_index(axis, index)?, true)))
    }

    /// For each element of `index`, the one at that position of `axis`. See [`Tensor::gather`](crate::Tensor::gather).
    ///
    /// # Errors
    /// If `index` is not `Int`, differs in rank, is larger on another axis or holds a value out of range.
    #[track_caller]
    #[doc(alias = "take_along_dim", alias = "take_along_axis")]
    pub fn gather(&self, axis: isize, index: &DynTensor) -> Result<DynTensor> {
        op("gather", || {
            // As in PyTorch, the ranks need not agree where there is no other axis to match, or nothing to read.
            if self.rank() + index.rank() <= 1 || (index.numel() == 0 && index.rank() != self.rank()) {
                self.axes_or_none(&[axis])?;
                return self.take(index);
            }
            let axis = self.axis(axis)?;
            self.corner(&self.reach_of(axis, index)?).gathered(axis, index, true)
        })
    }

    /// `x[i, j, ..]` with index tensors, which broadcast together. See [`Tensor::index`](crate::Tensor::index).
    ///
    /// A `Bool` index stands for the coordinates at which it holds, along as many axes as it has. Counting those waits
    /// for the device.
    ///
    /// # Errors
    /// If there are no indices or more than axes; if they are `Float`, do not broadcast or are out of range; or if a
    /// `Bool` one differs in size from its axes.
    #[track_caller]
    pub fn index(&self, indices: &[&DynTensor]) -> Result<DynTensor> {
        op("index", || self.picked(0, indices))
    }

    /// `x[:, i, j, ..]`: as [`DynTensor::index`], along `axis` and those after it. See
    /// [`Tensor::index_from`](crate::Tensor::index_from).
    ///
    /// # Errors
    /// As for [`DynTensor::index`], and if there is no such axis.
    #[track_caller]
    #[doc(alias = "compress")]
    pub fn index_from(&self, axis: isize, indices: &[&DynTensor]) -> Result<DynTensor> {
        op("index_from", || self.picked(self.axis(axis)?, indices))
    }

    /// The elements at these positions in row-major order. See [`Tensor::take`](crate::Tensor::take).
    ///
    /// # Errors
    /// If `index` is not `Int` or holds a value out of range.
    #[track_caller]
    pub fn take(&self, index: &DynTensor) -> Result<DynTensor> {
        op("take", || self.flat()?.rows(0, index, true))
    }

    /// The row of the matrix `table` for each of these ids. See [`Tensor::embedding`](crate::Tensor::embedding).
    ///
    /// # Errors
    /// If this is not `Int`, `table` is not a matrix, or an id is negative or too large.
    #[track_caller]
    pub fn embedding(&self, table: &DynTensor) -> Result<DynTensor> {
        op("embedding", || {
            table.require_index("the ids", self)?;
            ensure!(table.rank() == 2, Shape, "the table must have two axes, but its shape is {}", table.describe());
            table.rows(0, self, false)
        })
    }

    /// A new last axis of i64 that is 1 at each label and 0 elsewhere. See [`Tensor::one_hot`](crate::Tensor::one_hot).
    ///
    /// # Errors
    /// If this is not `Int`, or a label is negative or not below `classes`.
    #[track_caller]
    pub fn one_hot(&self, classes: usize) -> Result<DynTensor> {
        op("one_hot", || {
            self.require_index("the labels", self)?;
            let shape: Shape = self.shape().iter().copied().chain([classes]).collect();
            let zeros = DynTensor::zeros(&shape, DType::I64, self.device())?;
            let one = zeros.constant(&[], 1.0)?;
            zeros.scattered(Combine::Replace, self.rank(), &self.unsqueezed(self.rank())?, false, &one)
        })
    }

    fn picked(&self, first: usize, indices: &[&DynTensor]) -> Result<DynTensor> {
        let (table, rows) = self.rows_at(first, indices)?;
        table.rows(first, &rows, true)
    }

    /// The positions of `axis` that `index` holds. Its axes take the place of that one.
    fn rows(&self, axis: usize, index: &DynTensor, wraps: bool) -> Result<DynTensor> {
        self.gathered(axis, &self.spread_index(axis, &index.flat()?)?, wraps)?
            .reshaped(&self.shape_of_rows(axis, index))
    }
}
