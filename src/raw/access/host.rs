//! Moving values between the host and a device, and between devices.

use crate::{
    backend::{AnyDevice, Array, Buffer, Device, out_of_memory},
    base::{Class, DType, Element, Error, ErrorKind, Layout, Result, ShapeText, bail, element_count, ensure},
    raw::{DynTensor, anomaly, op, with_grad_mode},
};
use dimwise_kernels::memory;
use std::sync::Arc;

impl DynTensor {
    /// Copies `values`, in row-major order, into a tensor of their own precision.
    /// See [`Tensor::from_slice`](crate::Tensor::from_slice).
    ///
    /// # Errors
    /// If `shape` has another number of elements.
    #[track_caller]
    #[doc(alias = "from_vec")]
    pub fn from_slice<T: Element>(values: &[T], shape: &[usize], device: &impl Device) -> Result<DynTensor> {
        op("from_slice", || DynTensor::upload(bytemuck::cast_slice(values), T::DTYPE, shape, &device.to_any()))
    }

    /// Copies elements, given as their bytes in row-major and native byte order. The bytes need not be aligned.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = DynTensor::from_bytes(&1.5_f32.to_ne_bytes(), &[1], F32, &Cpu)?;
    /// assert_eq!((x.item::<f32>()?, x.to_bytes()?), (1.5, 1.5_f32.to_ne_bytes().to_vec()));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `shape` has another number of elements, or a `Bool` byte is neither 0 nor 1.
    #[track_caller]
    pub fn from_bytes(
        bytes: &[u8],
        shape: &[usize],
        dtype: impl Into<DType>,
        device: &impl Device,
    ) -> Result<DynTensor> {
        let dtype = dtype.into();
        op("from_bytes", || {
            let (len, size) = (bytes.len(), dtype.size_in_bytes());
            ensure!(len % size == 0, Shape, "{len} bytes are not a whole number of {dtype} values");
            if let Some(byte) = bytes.iter().take_while(|_| dtype == DType::Bool).find(|&&byte| byte > 1) {
                bail!(Value, "a bool is stored as 0 or 1, but a byte is {byte}");
            }
            DynTensor::upload(bytes, dtype, shape, &device.to_any())
        })
    }

    /// The elements in row-major order, converted within their kind. See [`Tensor::to_vec`](crate::Tensor::to_vec).
    ///
    /// # Errors
    /// If `T` is of another kind, an integer does not fit in it, the host has no memory for the values, or the
    /// device failed on the way to this tensor.
    #[track_caller]
    #[doc(alias = "tolist")]
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        op("to_vec", || self.for_host(T::DTYPE)?.download())
    }

    /// The bytes of the elements, in row-major and native byte order. See [`DynTensor::from_bytes`].
    ///
    /// # Errors
    /// If the host has no memory for them, or the device failed on the way to this tensor.
    #[track_caller]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        op("to_bytes", || self.for_host(self.dtype())?.download())
    }

    /// The one element, converted within its kind. See [`Tensor::item`](crate::Tensor::item).
    ///
    /// # Errors
    /// As for [`DynTensor::to_vec`], and if there is not exactly one element.
    #[track_caller]
    pub fn item<T: Element>(&self) -> Result<T> {
        op("item", || {
            ensure!(self.numel() == 1, Shape, "{} has {} elements, not one", self.describe(), self.numel());
            Ok(self.to_vec()?[0])
        })
    }

    /// This tensor on `device`. Gradients flow back across the move. See [`Tensor::to`](crate::Tensor::to).
    ///
    /// # Errors
    /// If the values cannot be read, as on `Meta`.
    #[track_caller]
    pub fn to(&self, device: &impl Device) -> Result<DynTensor> {
        op("to", || self.unchanged().moved(&device.to_any()))
    }

    /// A tensor of this shape and precision on `device`, with no values. See [`crate::Tensor::to_empty`].
    pub fn to_empty(&self, device: &impl Device) -> DynTensor {
        if let Some([re, im]) = self.pair() {
            return DynTensor::paired(re.to_empty(device), im.to_empty(device));
        }
        let (device, layout) = (device.to_any(), Layout::contiguous(self.shape()));
        if crate::backend::Meta::from_any(&device).is_some() {
            return DynTensor::new(crate::raw::primitive::allocate(&device, layout, self.dtype()), device);
        }
        let cause = format!(
            "a tensor of {} has no values: it came from the Meta device or from `to_empty`, and nothing was loaded into it",
            self.describe()
        );
        DynTensor::new(Array::faulted(Error::new(ErrorKind::Fault, cause), layout, self.dtype()), device)
    }

    /// A copy on another device, of a tensor without layers.
    pub(in crate::raw) fn transferred(&self, device: &AnyDevice) -> Result<DynTensor> {
        let (layout, dtype) = (Layout::contiguous(self.shape()), self.dtype());
        let copied = if crate::backend::Meta::from_any(device).is_some() {
            Ok(DynTensor::new(crate::raw::primitive::allocate(device, layout.clone(), dtype), device.clone()))
        } else {
            self.copied_to(device)
        };
        match copied {
            // An `Index` or `Value` error is one that the device found late, and a move is not a read.
            Err(fault) if matches!(fault.kind(), ErrorKind::Fault | ErrorKind::Index | ErrorKind::Value) => {
                Ok(DynTensor::new(Array::faulted(fault, layout, dtype), device.clone()))
            }
            copied => copied,
        }
    }

    fn copied_to(&self, device: &AnyDevice) -> Result<DynTensor> {
        let (dtype, shape) = (self.dtype(), self.shape());
        let readable = self.readable_as(dtype)?;
        let source = self.device().backend().lend(readable.array())?;
        if let Some(buffer) = device.backend().fetch(&source) {
            return Ok(DynTensor::arrived(buffer?, dtype, shape, device));
        }
        let size = dtype.size_in_bytes();
        match source.buffer.host_bytes().filter(|_| self.numel() > 0) {
            Some(bytes) => {
                DynTensor::upload(&bytes[source.layout.offset * size..][..self.numel() * size], dtype, shape, device)
            }
            None => DynTensor::upload(&readable.download()?, dtype, shape, device),
        }
    }

    fn upload(bytes: &[u8], dtype: DType, shape: &[usize], device: &AnyDevice) -> Result<DynTensor> {
        let (given, wanted) = (bytes.len() / dtype.size_in_bytes(), element_count(shape)?);
        let text = ShapeText::unnamed(shape);
        ensure!(given == wanted, Shape, "shape {text} has {wanted} elements, but {given} values were given");
        if dtype.is_complex() {
            return DynTensor::upload(bytes, dtype.real(), &[shape, &[2]].concat(), device)?
                .deinterleaved()
                .row_major();
        }
        Ok(DynTensor::arrived(device.backend().upload(bytes)?, dtype, shape, device))
    }

    fn arrived(buffer: Arc<dyn Buffer>, dtype: DType, shape: &[usize], device: &AnyDevice) -> DynTensor {
        let array = Array { buffer, layout: Layout::contiguous(shape), dtype };
        if anomaly::is_watching() {
            anomaly::reads(&array, device);
            anomaly::wrote([&array].into_iter(), device);
        }
        DynTensor::new(array, device.clone())
    }

    /// A tensor whose bytes are these values as `dtype`. The host keeps the two parts of a complex number together.
    fn for_host(&self, dtype: DType) -> Result<DynTensor> {
        if self.is_complex() && dtype.is_complex() {
            return self.detach().interleaved()?.for_host(dtype.real());
        }
        self.readable()?.readable_as(dtype)
    }

    /// A contiguous tensor of `dtype` with these values, that has not faulted as far as is known.
    fn readable_as(&self, dtype: DType) -> Result<DynTensor> {
        let (own, fix) = (self.class(), if self.is_complex() { "real()" } else { dtype.class().conversion() });
        ensure!(
            own == dtype.class(),
            Kind,
            "a tensor of kind {own} cannot be read as {dtype}. Convert it with `{fix}`."
        );
        if own == Class::Int && self.dtype().promote(dtype) != Some(dtype) {
            let (low, high) = dtype.integer_range();
            if let Some(value) = self.first_outside(low, high)? {
                bail!(Value, "{value} does not fit in {dtype}. To wrap it, convert with `to_dtype` first.");
            }
        }
        let as_is = self.dtype() == dtype && self.layout().is_contiguous();
        let readable = if as_is { self.clone() } else { with_grad_mode(false, || self.copied(dtype))? };
        readable.fault().cloned().map_or(Ok(readable), Err)
    }

    fn download<T: Element>(&self) -> Result<Vec<T>> {
        let size = self.numel().saturating_mul(self.dtype().size_in_bytes());
        // Only the allocation is tried again, so the device's own failure is kept apart from it.
        let mut failure = None;
        let mut fill = |bytes: &mut [u8]| {
            if !bytes.is_empty()
                && let Err(error) = self.device().backend().download(self.array(), bytes)
            {
                failure = Some(error);
            }
            Ok(())
        };
        let values =
            memory::allocate(size, || T::read(size / size_of::<T>(), &mut fill).ok()).map_err(out_of_memory)?;
        failure.map_or(Ok(values), Err)
    }
}

/// A list of `count` tensors or views. A stretched or empty tensor can have more parts than the host can list.
pub(in crate::raw) fn tensor_list(count: usize, item: impl FnMut(usize) -> DynTensor) -> Result<Vec<DynTensor>> {
    /// About what a tensor and its node on the tape take, beside their values.
    const BOOKKEEPING_BYTES: usize = 512;
    const ALWAYS_FITS: usize = 256;
    let mut list = memory::with_capacity(count).map_err(out_of_memory)?;
    let room = (count > ALWAYS_FITS).then(|| memory::Reservation::new(count.saturating_mul(BOOKKEEPING_BYTES)));
    let _room = room.transpose().map_err(out_of_memory)?;
    list.extend((0..count).map(item));
    Ok(list)
}
