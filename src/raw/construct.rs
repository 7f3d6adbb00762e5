//! Tensors made from nothing but a shape.

use super::{DynTensor, Elementwise, op};
use crate::{
    backend::{AnyDevice, Device},
    base::{DType, Result, Scalar, error},
    ir::composite,
};

impl DynTensor {
    /// A tensor of zeros, or of `false`.
    ///
    /// # Errors
    /// If the shape has more elements than can be addressed.
    #[track_caller]
    pub fn zeros(shape: &[usize], dtype: impl Into<DType>, device: &impl Device) -> Result<DynTensor> {
        op("zeros", || DynTensor::filled(shape, Scalar::Int(0), dtype.into(), &device.to_any()))
    }

    /// A tensor of ones, or of `true`.
    ///
    /// # Errors
    /// As for [`DynTensor::zeros`].
    #[track_caller]
    pub fn ones(shape: &[usize], dtype: impl Into<DType>, device: &impl Device) -> Result<DynTensor> {
        op("ones", || DynTensor::filled(shape, Scalar::Int(1), dtype.into(), &device.to_any()))
    }

    /// A tensor with `value` everywhere.
    ///
    /// # Errors
    /// As for [`DynTensor::zeros`], and if `value` is of another kind. An integer serves for `Float` too.
    #[track_caller]
    pub fn full(
        shape: &[usize],
        value: impl Into<Scalar>,
        dtype: impl Into<DType>,
        device: &impl Device,
    ) -> Result<DynTensor> {
        let (value, dtype) = (value.into(), dtype.into());
        op("full", || {
            let value = value.coerce(dtype.class()).ok_or_else(|| error!(Kind, "{value} is not a value of {dtype}"))?;
            DynTensor::filled(shape, value, dtype, &device.to_any())
        })
    }

    /// `value`, cast to the kind of `dtype`, everywhere.
    pub(crate) fn filled(shape: &[usize], value: Scalar, dtype: DType, device: &AnyDevice) -> Result<DynTensor> {
        let operands = &mut [value.cast(dtype.class()).into()];
        Elementwise::over(shape, device, composite!(Float Int Bool, |value| value), operands)?.storing(dtype).run()
    }

    /// `value` over `shape`, in this tensor's precision and on its device.
    pub(crate) fn constant(&self, shape: &[usize], value: f64) -> Result<DynTensor> {
        DynTensor::filled(shape, Scalar::Float(value), self.dtype(), self.device())
    }
}
