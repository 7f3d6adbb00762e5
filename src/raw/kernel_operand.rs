//! A tensor as an argument of a user's CUDA kernel.

use super::{DynTensor, is_grad_enabled, no_grad, op};
use crate::{
    backend::{AnyDevice, Array, CudaTensor, KernelOperand},
    base::{DType, Error, Result, ensure},
};

const OP: &str = "CudaLaunch::launch";

impl CudaTensor for DynTensor {}

impl KernelOperand for DynTensor {
    fn check(&self, device: &AnyDevice, dtype: DType) -> Result<()> {
        let (own_device, own_dtype) = (self.device(), self.dtype());
        ensure!(own_device == device, Device, "is on {own_device}, but the kernel is on {device}. Move it with `to`.");
        ensure!(own_dtype == dtype, Kind, "is {own_dtype}, but the kernel takes {dtype}");
        ensure!(
            !(self.is_tracked() && is_grad_enabled()),
            Autograd,
            "is tracked, and would get no gradient. Launch the kernel in a `CustomOp`, or detach the tensor."
        );
        Ok(())
    }

    fn readable(&self) -> Result<Array> {
        op(OP, || Ok(no_grad(|| self.row_major())?.array().clone()))
    }

    fn writable(&mut self) -> Result<Array> {
        op(OP, || self.make_writable(true))?;
        Ok(self.array().clone())
    }

    fn written(&mut self, fault: Option<&Error>) {
        if let Some(fault) = fault {
            self.inner_mut().array = Array::faulted(fault.clone().in_op(OP), self.layout().clone(), self.dtype());
        }
        self.mutated();
    }
}
