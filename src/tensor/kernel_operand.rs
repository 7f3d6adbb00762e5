//! A tensor as an argument of a user's CUDA kernel.

use super::Tensor;
use crate::backend::{AnyDevice, Array, CudaTensor, Device, KernelOperand};
use crate::base::{DType, Error, Kind, Result};
use crate::shape::Dims;

#[diagnostic::do_not_recommend]
impl<K: Kind, D: Dims, Dev: Device> CudaTensor for Tensor<K, D, Dev> {}

impl<K: Kind, D: Dims, Dev: Device> KernelOperand for Tensor<K, D, Dev> {
    fn check(&self, device: &AnyDevice, dtype: DType) -> Result<()> {
        KernelOperand::check(&self.raw, device, dtype)
    }

    fn readable(&self) -> Result<Array> {
        KernelOperand::readable(&self.raw)
    }

    fn writable(&mut self) -> Result<Array> {
        self.raw.writable()
    }

    fn written(&mut self, fault: Option<&Error>) {
        self.raw.written(fault);
    }
}
