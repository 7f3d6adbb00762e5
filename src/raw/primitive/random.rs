//! Filling a tensor with random numbers.

use super::{allocate, launch};
use crate::{
    backend::{AnyDevice, Distribution},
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
        launch(device, [], &mut [&mut output], |backend, outputs| backend.random(random, outputs[0]))?;
        Ok(DynTensor::new(output, device.clone()))
    }
}
