//! The frequencies of a spectrum's bins, and putting those in order.

use super::tabulated;
use crate::{
    backend::Device,
    base::{FloatType, PerAxis, Result, ensure},
    raw::{DynTensor, op},
};

impl DynTensor {
    /// The frequency of each bin of `len` points that lie `spacing` apart. See [`Float::fftfreq`](crate::Float::fftfreq).
    ///
    /// # Errors
    /// If `spacing` is 0 or NaN, or there is no memory for the result.
    #[track_caller]
    pub fn fftfreq(len: usize, spacing: f64, dtype: FloatType, device: &impl Device) -> Result<DynTensor> {
        op("fftfreq", || {
            require_spacing(spacing)?;
            let cycles = |bin: usize| if bin < len.div_ceil(2) { bin as f64 } else { bin as f64 - len as f64 };
            tabulated(&[len], dtype, device, &|bin| cycles(bin) / (len as f64 * spacing))
        })
    }

    /// As [`DynTensor::fftfreq`], for a half spectrum. See [`Float::rfftfreq`](crate::Float::rfftfreq).
    ///
    /// # Errors
    /// As for [`DynTensor::fftfreq`], and if `len` is 0.
    #[track_caller]
    pub fn rfftfreq(len: usize, spacing: f64, dtype: FloatType, device: &impl Device) -> Result<DynTensor> {
        op("rfftfreq", || {
            require_spacing(spacing)?;
            ensure!(len > 0, Shape, "a half spectrum needs at least one point");
            tabulated(&[len / 2 + 1], dtype, device, &|bin| bin as f64 / (len as f64 * spacing))
        })
    }

    /// Moves frequency 0 to the middle of each of `axes`. See [`Tensor::fftshift`](crate::Tensor::fftshift).
    ///
    /// # Errors
    /// If an axis is missing or named twice.
    #[track_caller]
    pub fn fftshift(&self, axes: &[isize]) -> Result<DynTensor> {
        op("fftshift", || self.rolled_half_way(axes, 1))
    }

    /// Undoes [`DynTensor::fftshift`]. See [`Tensor::ifftshift`](crate::Tensor::ifftshift).
    ///
    /// # Errors
    /// If an axis is missing or named twice.
    #[track_caller]
    pub fn ifftshift(&self, axes: &[isize]) -> Result<DynTensor> {
        op("ifftshift", || self.rolled_half_way(axes, -1))
    }

    fn rolled_half_way(&self, axes: &[isize], sign: isize) -> Result<DynTensor> {
        let shifts: PerAxis<_> =
            self.axes(axes)?.iter().map(|&axis| sign * (self.shape()[axis] / 2) as isize).collect();
        self.roll(&shifts, axes)
    }
}

fn require_spacing(spacing: f64) -> Result<()> {
    ensure!(spacing.abs() > 0.0, Value, "the points cannot lie {spacing} apart");
    Ok(())
}
