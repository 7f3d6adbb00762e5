//! Fourier transforms, and the windows, frequencies and filters that go with them.

#[cfg(feature = "fft")]
mod fft;
mod frequencies;
mod mel;
#[cfg(feature = "fft")]
mod stft;
mod window;

#[cfg(feature = "fft")]
pub use fft::FftNorm;
pub use mel::{MelOptions, MelScale};
#[cfg(feature = "fft")]
pub use stft::StftOptions;
pub use window::{Symmetry, Window};

use crate::{
    backend::{Cpu, Device, out_of_memory},
    base::{FloatType, Result, element_count},
    raw::DynTensor,
};
use dimwise_kernels::memory::with_capacity;

/// A constant with `value` of each row-major position. It is worked out on the host in f64, and rounded once.
fn tabulated(
    shape: &[usize],
    dtype: FloatType,
    device: &impl Device,
    value: &dyn Fn(usize) -> f64,
) -> Result<DynTensor> {
    let count = element_count(shape)?;
    let mut values = with_capacity(count).map_err(out_of_memory)?;
    values.extend((0..count).map(value));
    DynTensor::from_slice(&values, shape, &Cpu)?.in_precision(dtype.into())?.moved(&device.to_any())
}
