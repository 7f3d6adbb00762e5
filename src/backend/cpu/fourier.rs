//! Fourier transforms, which `dimwise_fft` shares among the threads.

use super::{contiguous_as, out_of_memory};
use crate::{
    backend::{Array, Input, Transform},
    base::{DType, Result},
};
use dimwise_fft::Real;
use smallvec::SmallVec;

pub(super) fn transform(transform: &Transform, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
    let dtype = outputs[0].dtype;
    let planes: SmallVec<[_; 2]> =
        inputs.iter().map(|plane| contiguous_as(plane.expect_array(), dtype)).collect::<Result<_>>()?;
    let run = if dtype == DType::F64 { transform_as::<f64> } else { transform_as::<f32> };
    run(transform, &planes.iter().map(|plane| &**plane).collect::<SmallVec<[_; 2]>>(), outputs)
}

fn transform_as<T: Real>(transform: &Transform, inputs: &[&Array], outputs: &mut [&mut Array]) -> Result<()> {
    let source: SmallVec<[_; 2]> = inputs.iter().map(|plane| plane.as_slice()).collect();
    let mut target: SmallVec<[_; 2]> = outputs.iter_mut().map(|plane| plane.as_mut_slice()).collect();
    T::transform(transform, inputs[0].shape(), &source, &mut target).map_err(out_of_memory)
}
