//! How the elements lie in memory, and borrowing them there.

use crate::{
    base::{Element, PerAxis, Result, ensure, error},
    raw::{DynTensor, is_grad_enabled, op},
};
use std::{ops::Range, sync::Arc};

impl DynTensor {
    /// How many elements apart the neighbours along each axis lie. See [`Tensor::strides`](crate::Tensor::strides).
    #[doc(alias = "stride")]
    pub fn strides(&self) -> &[isize] {
        &self.layout().strides
    }

    /// How many elements into its buffer the first element lies. See [`Tensor::offset`](crate::Tensor::offset).
    #[doc(alias = "storage_offset")]
    pub fn offset(&self) -> usize {
        self.layout().offset
    }

    /// Whether the elements lie in row-major order without gaps.
    /// See [`Tensor::is_contiguous`](crate::Tensor::is_contiguous).
    pub fn is_contiguous(&self) -> bool {
        self.layout().is_contiguous()
    }

    /// Whether the elements lie without gaps in some order of the axes.
    /// See [`Tensor::is_dense`](crate::Tensor::is_dense).
    pub fn is_dense(&self) -> bool {
        self.layout().is_dense()
    }

    /// Whether this has 4 or 5 axes, and would be contiguous with axis 1 moved to the end.
    /// See [`Tensor::is_channels_last`](crate::Tensor::is_channels_last).
    pub fn is_channels_last(&self) -> bool {
        self.channels_last_order().is_ok_and(|order| self.layout().is_nested(order.into_iter().rev()))
    }

    /// This tensor if it is contiguous, or else a copy that is. See [`Tensor::contiguous`](crate::Tensor::contiguous).
    #[track_caller]
    pub fn contiguous(&self) -> Result<DynTensor> {
        op("contiguous", || self.row_major())
    }

    /// The same values with axis 1 innermost in memory. See [`Tensor::channels_last`](crate::Tensor::channels_last).
    ///
    /// # Errors
    /// Unless there are 4 or 5 axes.
    #[track_caller]
    #[doc(alias = "channels_last_3d", alias = "memory_format")]
    pub fn channels_last(&self) -> Result<DynTensor> {
        op("channels_last", || {
            if self.is_channels_last() {
                return Ok(self.unchanged());
            }
            self.permuted(&self.channels_last_order()?).row_major()?.movedim(&[-1], &[1])
        })
    }

    /// The elements where they lie, in row-major order. See [`Tensor::as_slice`](crate::Tensor::as_slice).
    ///
    /// # Errors
    /// Unless the tensor is contiguous, is stored as `T`, and is in the host's memory.
    #[track_caller]
    #[doc(alias = "data_ptr")]
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        op("as_slice", || {
            let bytes = self.host_bytes_of::<T>()?;
            let (shape, strides) = (self.describe(), self.strides());
            ensure!(
                self.is_contiguous(),
                Shape,
                "{shape} with strides {strides:?} is not contiguous. Call `contiguous` first, or copy with `to_vec`."
            );
            Ok(T::view(&bytes[self.byte_span()]))
        })
    }

    /// The elements in row-major order, for writing. See [`Tensor::as_mut_slice`](crate::Tensor::as_mut_slice).
    ///
    /// # Errors
    /// Unless the tensor is stored as `T` in the host's memory, or if a write would cut a gradient.
    #[track_caller]
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        op("as_mut_slice", || {
            self.host_bytes_of::<T>()?;
            ensure!(
                (self.is_leaf() || !is_grad_enabled()) && !self.has_tangent(),
                Autograd,
                "a write to a slice cannot be recorded, and would cut the gradient of this result. `detach` it first."
            );
            if !(self.is_writable() && self.is_contiguous()) {
                // The copy may not fit in memory, and then this tensor must stay as it was.
                let copy = self.detach().copied(self.dtype())?;
                copy.host_bytes_of::<T>()?;
                self.take_values_of(&copy);
            }
            self.mutated();
            let span = self.byte_span();
            let bytes = Arc::get_mut(&mut self.inner_mut().array.buffer).and_then(|buffer| buffer.host_bytes_mut());
            let bytes = bytes.ok_or_else(|| error!(Device, "the host cannot write to this device's memory"))?;
            Ok(T::view_mut(&mut bytes[span]))
        })
    }

    /// The whole buffer, if it holds `T` and the host can read it.
    fn host_bytes_of<T: Element>(&self) -> Result<&[u8]> {
        let (own, wanted, device) = (self.dtype(), T::DTYPE, self.device());
        ensure!(
            !own.is_complex(),
            Kind,
            "a Complex tensor keeps its parts apart. Borrow those, or copy with `to_vec`."
        );
        ensure!(own == wanted, Kind, "the tensor is stored as {own}, not {wanted}. Convert it with `to_dtype`.");
        if let Some(fault) = self.fault() {
            return Err(fault.clone());
        }
        let elsewhere = || error!(Device, "a tensor on {device} is not in the host's memory. Move it with `to(&Cpu)`.");
        self.readable()?.array().buffer.host_bytes().ok_or_else(elsewhere)
    }

    /// Where a contiguous tensor lies in its buffer. An empty view's offset may be anywhere.
    fn byte_span(&self) -> Range<usize> {
        let size = self.dtype().size_in_bytes();
        let start = if self.numel() == 0 { 0 } else { self.offset() * size };
        start..start + self.numel() * size
    }

    /// The axes from the outermost in memory to the innermost.
    fn channels_last_order(&self) -> Result<PerAxis<usize>> {
        ensure!(
            matches!(self.rank(), 4 | 5),
            Shape,
            "this needs a batch, channels and 2 or 3 spatial axes, but the shape is {}",
            self.describe()
        );
        Ok([0].into_iter().chain(2..self.rank()).chain([1]).collect())
    }
}
