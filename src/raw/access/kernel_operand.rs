//! A tensor as an argument of a user's CUDA kernel.

use crate::{
    backend::{AnyDevice, Array, CudaTensor, KernelOperand},
    base::{DType, Error, Result, ensure},
    raw::{DynTensor, no_grad, op},
};

const OP: &str = "CudaLaunch::launch";

impl CudaTensor for DynTensor {}

impl KernelOperand for DynTensor {
    fn check(&self, device: &AnyDevice, dtype: DType) -> Result<()> {
        let (own_device, own_dtype) = (self.device(), self.dtype());
        ensure!(own_device == device, Device, "is on {own_device}, but the kernel is on {device}. Move it with `to`.");
        ensure!(own_dtype == dtype, Kind, "is {own_dtype}, but the kernel takes {dtype}");
        ensure!(
            !self.is_differentiated(),
            Autograd,
            "is tracked, and would get no gradient. Launch the kernel in a `CustomOp`, or detach the tensor."
        );
        ensure!(!self.is_mapped(), Value, "differs for each item of a `vmap`, and a kernel sees only one tensor");
        Ok(())
    }

    fn readable(&self) -> Result<Array> {
        op(OP, || Ok(no_grad(|| self.stored().row_major())?.array().clone()))
    }

    fn writable(&mut self) -> Result<Array> {
        if self.layer().is_some() {
            self.replace_with(self.detach());
        }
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
