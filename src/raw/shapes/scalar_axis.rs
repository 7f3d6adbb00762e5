//! Axis 0 or -1 of a tensor of rank 0, which stands for its one element in the ops where PyTorch lets it.

use crate::{
    base::{PerAxis, Result},
    raw::DynTensor,
};

impl DynTensor {
    /// As [`DynTensor::axes`], for an op that treats an axis of size 1 as it does no axis.
    pub(crate) fn axes_or_none(&self, axes: &[isize]) -> Result<PerAxis<usize>> {
        self.axes(if matches!(axes, &[axis] if self.is_scalar_axis(axis)) { &[] } else { axes })
    }

    /// Runs `body` on this tensor and the position of `axis`. One of rank 0 is a vector meanwhile, and so its result
    /// loses the axis again, unless that no longer has one element.
    pub(crate) fn along(
        &self,
        axis: isize,
        body: impl FnOnce(&DynTensor, usize) -> Result<DynTensor>,
    ) -> Result<DynTensor> {
        let (x, axis) = self.with_an_axis(axis)?;
        self.at_own_rank(body(x.as_ref().unwrap_or(self), axis)?)
    }

    /// As [`DynTensor::along`], for values and their positions.
    pub(crate) fn along_both(
        &self,
        axis: isize,
        body: impl FnOnce(&DynTensor, usize) -> Result<(DynTensor, DynTensor)>,
    ) -> Result<(DynTensor, DynTensor)> {
        let (x, axis) = self.with_an_axis(axis)?;
        let (values, positions) = body(x.as_ref().unwrap_or(self), axis)?;
        Ok((self.at_own_rank(values)?, self.at_own_rank(positions)?))
    }

    pub(crate) fn is_scalar_axis(&self, axis: isize) -> bool {
        self.rank() == 0 && matches!(axis, 0 | -1)
    }

    /// The vector that stands for this tensor if its rank is 0, and the position of `axis`.
    fn with_an_axis(&self, axis: isize) -> Result<(Option<DynTensor>, usize)> {
        Ok(if self.is_scalar_axis(axis) { (Some(self.unsqueezed(0)?), 0) } else { (None, self.axis(axis)?) })
    }

    fn at_own_rank(&self, result: DynTensor) -> Result<DynTensor> {
        if self.rank() == 0 && result.shape() == [1] { result.reshaped(&[]) } else { Ok(result) }
    }
}
