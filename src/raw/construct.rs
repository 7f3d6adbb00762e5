//! Tensors made from nothing but a shape.

use super::{DynTensor, Elementwise, Operand, op};
use crate::{
    backend::{AnyDevice, Device},
    base::{DType, FloatType, Layout, Result, Scalar, element_count, ensure, error},
    ir::composite,
};

impl DynTensor {
    /// A tensor of zeros, or of `false`. See [`Float::zeros`](crate::Float::zeros).
    ///
    /// # Errors
    /// If the shape has more elements than can be addressed.
    #[track_caller]
    pub fn zeros(shape: &[usize], dtype: impl Into<DType>, device: &impl Device) -> Result<DynTensor> {
        op("zeros", || DynTensor::filled(shape, Scalar::Int(0), dtype.into(), &device.to_any()))
    }

    /// A tensor of ones, or of `true`. See [`Float::ones`](crate::Float::ones).
    ///
    /// # Errors
    /// As for [`DynTensor::zeros`].
    #[track_caller]
    pub fn ones(shape: &[usize], dtype: impl Into<DType>, device: &impl Device) -> Result<DynTensor> {
        op("ones", || DynTensor::filled(shape, Scalar::Int(1), dtype.into(), &device.to_any()))
    }

    /// A tensor with `value` everywhere. See [`Float::full`](crate::Float::full).
    ///
    /// # Errors
    /// As for [`DynTensor::zeros`], and if `value` is of another kind or does not fit. An integer serves for `Float` too.
    #[track_caller]
    pub fn full(
        shape: &[usize],
        value: impl Into<Scalar>,
        dtype: impl Into<DType>,
        device: &impl Device,
    ) -> Result<DynTensor> {
        let (value, dtype) = (value.into(), dtype.into());
        op("full", || {
            Operand::from(value).require_within(dtype)?;
            value.coerce(dtype.class()).ok_or_else(|| error!(Kind, "{value} is not a value of {dtype}"))?;
            DynTensor::filled(shape, value, dtype, &device.to_any())
        })
    }

    /// Zeros, with this tensor's shape, precision and device. See [`Tensor::zeros_like`](crate::Tensor::zeros_like).
    #[track_caller]
    pub fn zeros_like(&self) -> Result<DynTensor> {
        op("zeros_like", || self.constant(self.shape(), 0.0))
    }

    /// Ones, with this tensor's shape, precision and device. See [`Tensor::ones_like`](crate::Tensor::ones_like).
    #[track_caller]
    pub fn ones_like(&self) -> Result<DynTensor> {
        op("ones_like", || self.constant(self.shape(), 1.0))
    }

    /// `value` everywhere, with this tensor's shape, precision and device.
    /// See [`Tensor::full_like`](crate::Tensor::full_like).
    ///
    /// # Errors
    /// As for [`DynTensor::full`].
    #[track_caller]
    pub fn full_like(&self, value: impl Into<Scalar>) -> Result<DynTensor> {
        op("full_like", || DynTensor::full(self.shape(), value.into(), self.dtype(), self.device()))
    }

    /// A matrix with ones on the diagonal and zeros elsewhere. See [`Float::eye`](crate::Float::eye).
    ///
    /// # Errors
    /// As for [`DynTensor::zeros`].
    #[track_caller]
    #[doc(alias = "identity")]
    pub fn eye(rows: usize, columns: usize, dtype: impl Into<DType>, device: &impl Device) -> Result<DynTensor> {
        op("eye", || eye([rows, columns], dtype.into(), &device.to_any()))
    }

    /// `0, 1, ..` up to `len - 1`. Scale and shift it for other ranges. See [`Float::arange`](crate::Float::arange).
    ///
    /// # Errors
    /// If `dtype` is `Bool`, or an integer precision too narrow for the last value.
    #[track_caller]
    pub fn arange(len: usize, dtype: impl Into<DType>, device: &impl Device) -> Result<DynTensor> {
        op("arange", || arange(len, dtype.into(), &device.to_any()))
    }

    /// `len` evenly spaced values from `start` to `end`, both included.
    /// See [`Float::linspace`](crate::Float::linspace).
    ///
    /// # Errors
    /// As for [`DynTensor::zeros`].
    #[track_caller]
    pub fn linspace(start: f64, end: f64, len: usize, dtype: FloatType, device: &impl Device) -> Result<DynTensor> {
        op("linspace", || linspace(start, end, len, dtype.into(), &device.to_any()))
    }

    /// `base` to the power of each of [`DynTensor::linspace`]. See [`Float::logspace`](crate::Float::logspace).
    ///
    /// # Errors
    /// As for [`DynTensor::zeros`].
    #[track_caller]
    pub fn logspace(
        start: f64,
        end: f64,
        len: usize,
        base: f64,
        dtype: FloatType,
        device: &impl Device,
    ) -> Result<DynTensor> {
        op("logspace", || powers(base, linspace(start, end, len, DType::F64, &device.to_any())?, dtype.into()))
    }

    /// `value`, cast to the kind of `dtype`, everywhere.
    pub(crate) fn filled(shape: &[usize], value: Scalar, dtype: DType, device: &AnyDevice) -> Result<DynTensor> {
        if dtype.is_complex() {
            let plane = |part: f64| DynTensor::filled(shape, part.into(), dtype.real(), device);
            return Ok(DynTensor::paired(plane(value.to_complex().re)?, plane(value.to_complex().im)?));
        }
        let operands = &mut [value.bound_for(dtype).into()];
        Elementwise::over(shape, device, composite!(Float Int Bool, |value| value), operands)?.storing(dtype).run()
    }

    /// A contiguous tensor of numbers whose values are unspecified, for a caller that then writes every one.
    pub(crate) fn unfilled(shape: &[usize], dtype: DType, device: &AnyDevice) -> Result<DynTensor> {
        ensure!(dtype != DType::Bool && !dtype.is_complex(), Kind, "{dtype} cannot be filled byte by byte");
        element_count(shape)?;
        Ok(DynTensor::new(super::primitive::allocate(device, Layout::contiguous(shape), dtype), device.clone()))
    }

    /// `value` over `shape`, in this tensor's precision and on its device.
    pub(crate) fn constant(&self, shape: &[usize], value: f64) -> Result<DynTensor> {
        DynTensor::filled(shape, Scalar::Float(value), self.dtype(), self.device())
    }
}

fn eye(shape: [usize; 2], dtype: DType, device: &AnyDevice) -> Result<DynTensor> {
    let above_diagonal = Layout { shape: shape[..].into(), strides: [-1, 1][..].into(), offset: 0 };
    let operands = &mut [Operand::iota(&above_diagonal)];
    Elementwise::over(&shape, device, composite!(Int, |above: Int| above.eq(0.0)), operands)?.run()?.cast(dtype)
}

fn arange(len: usize, dtype: DType, device: &AnyDevice) -> Result<DynTensor> {
    element_count(&[len])?;
    ensure!(dtype.is_float() || dtype.is_int(), Kind, "a range must be Float or Int");
    ensure!(len as i64 - 1 <= dtype.integer_range().1, Value, "{} does not fit in {dtype}", len - 1);
    let count =
        if dtype.is_float() { composite!(Int, |i: Int| i.cast(DType::F64)) } else { composite!(Int, |i: Int| i) };
    Elementwise::over(&[len], device, count, &mut [Operand::iota(&Layout::contiguous(&[len]))])?.storing(dtype).run()
}

fn powers(base: f64, exponents: DynTensor, dtype: DType) -> Result<DynTensor> {
    let operands = &mut [base.into(), exponents.into()];
    Elementwise::new(composite!(Float, |base, exponent| base.pow(exponent)), operands)?.storing(dtype).run()
}

fn linspace(start: f64, end: f64, len: usize, dtype: DType, device: &AnyDevice) -> Result<DynTensor> {
    element_count(&[len])?;
    // Each half counts from its own end, so both ends are exact.
    let spaced = composite!(Float, |i: Int, start, end, last| {
        let (i, step) = (i.cast(DType::F64), (end - start) / last);
        (i * 2.0).le(last).select(start + i * step, end - (last - i) * step)
    });
    let (positions, last) = (Layout::contiguous(&[len]), len.saturating_sub(1).max(1));
    let operands = &mut [Operand::iota(&positions), start.into(), end.into(), last.into()];
    Elementwise::over(&[len], device, spaced, operands)?.storing(dtype).run()
}
