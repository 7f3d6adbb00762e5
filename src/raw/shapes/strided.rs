//! Windows given by strides.

use crate::{
    base::{Layout, Result, ensure},
    raw::{DynTensor, Write, op},
};

impl DynTensor {
    /// The elements that these strides address in this tensor's contiguous form. See
    /// [`Tensor::as_strided`](crate::Tensor::as_strided).
    ///
    /// # Errors
    /// If there is not one stride for each size, or an element would lie outside this tensor.
    #[track_caller]
    pub fn as_strided(&self, shape: &[usize], strides: &[isize], offset: usize) -> Result<DynTensor> {
        op("as_strided", || self.windowed(&window(shape, strides, offset)?))
    }

    /// A copy with `source` at the elements that these strides address. See
    /// [`Tensor::as_strided_scatter`](crate::Tensor::as_strided_scatter).
    ///
    /// # Errors
    /// As for [`DynTensor::as_strided`], and if the strides may address an element twice or the kinds differ.
    #[track_caller]
    pub fn as_strided_scatter(&self, source: &DynTensor, strides: &[isize], offset: usize) -> Result<DynTensor> {
        op("as_strided_scatter", || {
            let mut result = self.alias();
            result.write_window(&window(source.shape(), strides, offset)?, Write::Replace, source.into())?;
            Ok(result)
        })
    }
}

fn window(shape: &[usize], strides: &[isize], offset: usize) -> Result<Layout> {
    ensure!(shape.len() == strides.len(), Shape, "the sizes {shape:?} need one stride each, not {strides:?}");
    Ok(Layout { shape: shape.into(), strides: strides.into(), offset })
}
