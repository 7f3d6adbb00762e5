//! Windows whose corner comes from a tensor.

use crate::{
    base::{Layout, Result, ShapeText, ensure},
    ir::composite,
    raw::{DynTensor, map, op},
};

impl DynTensor {
    /// The window of `sizes` from `starts`, which are clamped so that it fits. See
    /// [`Tensor::dynamic_slice`](crate::Tensor::dynamic_slice).
    ///
    /// # Errors
    /// Unless `starts` is an `Int` list with one entry for each axis, and the window is no larger than this tensor.
    #[track_caller]
    pub fn dynamic_slice(&self, starts: &DynTensor, sizes: &[usize]) -> Result<DynTensor> {
        op("dynamic_slice", || self.take(&self.window_positions(starts, ShapeText::unnamed(sizes))?))
    }

    /// A copy with `update` written from `starts`, which are clamped so that it fits. See
    /// [`Tensor::dynamic_update_slice`](crate::Tensor::dynamic_update_slice).
    ///
    /// # Errors
    /// As for [`DynTensor::dynamic_slice`], and if `update` is of another kind.
    #[track_caller]
    pub fn dynamic_update_slice(&self, update: &DynTensor, starts: &DynTensor) -> Result<DynTensor> {
        op("dynamic_update_slice", || self.put(&self.window_positions(starts, update.describe())?, update))
    }

    /// The row-major position in this tensor of each element of the window.
    fn window_positions(&self, starts: &DynTensor, window: ShapeText) -> Result<DynTensor> {
        self.require_index("the starts", starts)?;
        let (shape, rank) = (self.describe(), self.rank());
        ensure!(starts.shape() == [rank], Shape, "{shape} needs a list of {rank} starts, not {}", starts.describe());
        let fits = window.sizes.len() == rank && window.sizes.iter().zip(self.shape()).all(|(part, all)| part <= all);
        ensure!(fits, Shape, "a window of {window} does not fit in {shape}");

        let at_origin = Layout { shape: window.sizes.into(), ..Layout::contiguous(self.shape()) };
        let mut corner = self.positions_under(&Layout::contiguous(&[]))?;
        for (axis, (size, stride)) in at_origin.axes().enumerate() {
            let (start, last) = (starts.viewed(move |layout| layout.select(0, axis)), self.shape()[axis] - size);
            let moved = composite!(Int, |corner, start, last, stride| corner + start.max(0.0).min(last) * stride);
            corner = map(moved, [corner.into(), start.into(), last.into(), stride.into()])?;
        }
        self.positions_under(&at_origin)?.add(corner)
    }
}
