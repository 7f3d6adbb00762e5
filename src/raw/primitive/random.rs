//! Filling a tensor with random numbers.

use super::{allocate, launch};
use crate::{
    backend::{AnyDevice, Distribution, Kernel},
    base::{DType, Layout, Result, element_count},
    raw::{DynTensor, Rng},
};

impl DynTensor {
    /// `dtype` must be of the distribution's kind. The generator advances by one draw, whatever the shape.
    pub(crate) fn drawn(
        distribution: Distribution,
        shape: &[usize],
        dtype: DType,
        rng: &mut Rng,
        device: &AnyDevice,
    ) -> Result<DynTensor> {
        element_count(shape)?;
        let random = rng.draw(distribution);
        let mut output = allocate(device, Layout::contiguous(shape), dtype);
        launch(device, &Kernel::Random(distribution), &random.inputs(), &mut [&mut output])?;
        Ok(DynTensor::new(output, device.clone()))
    }
}
