//! The host's processor. This layer plans the loops, and `dimwise_kernels` runs them.

mod device;
mod fast;
mod matmul;
mod memory;

use super::{
    Array, Backend, Buffer, Combine, FastBackward, FastForm, FastResult, Indexing, Input, Map, Matmul, Random,
    Reduction, Scan,
};
use crate::{
    base::{DType, Result, bail},
    ir::composite,
};
pub use device::Cpu;
pub use memory::PoolStats;
use memory::new_array;
use std::{borrow::Cow, fmt, sync::Arc};

struct CpuBackend;

impl fmt::Display for CpuBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cpu")
    }
}

/// `array` as contiguous elements of `dtype`, which is of its kind. It is copied only if it has to be.
fn contiguous_as(array: &Array, dtype: DType) -> Result<Cow<'_, Array>> {
    if array.dtype == dtype && array.layout.is_contiguous() {
        return Ok(Cow::Borrowed(array));
    }
    let mut copy = new_array(array.shape(), dtype)?;
    if array.layout.numel() > 0 {
        let program = composite!(Float Int Bool, |a| a).program(dtype.class());
        let precision = if array.dtype == DType::F64 { DType::F64 } else { DType::F32 };
        CpuBackend.map(Map { program, inputs: &[Input::Array(array)], precision }, &mut [&mut copy])?;
    }
    Ok(Cow::Owned(copy))
}

impl Backend for CpuBackend {
    fn alloc(&self, bytes: usize) -> Result<Arc<dyn Buffer>> {
        memory::alloc(bytes)
    }

    fn upload(&self, bytes: &[u8]) -> Result<Arc<dyn Buffer>> {
        let mut array = new_array(&[bytes.len()], DType::U8)?;
        array.as_mut_slice().copy_from_slice(bytes);
        Ok(array.buffer)
    }

    fn download(&self, array: &Array, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(array.as_slice());
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn map(&self, _: Map, _: &mut [&mut Array]) -> Result<()> {
        bail!(Device, "the cpu has no map")
    }

    fn reduce(&self, _: Reduction, _: Map, _: &[usize], _: &mut Array) -> Result<()> {
        bail!(Device, "the cpu has no reduce")
    }

    fn scan(&self, _: Scan, _: &Array, _: usize, _: &mut Array) -> Result<()> {
        bail!(Device, "the cpu has no scan")
    }

    fn gather(&self, _: &Array, _: Indexing, _: &mut Array) -> Result<()> {
        bail!(Device, "the cpu has no gather")
    }

    fn scatter(&self, _: Combine, _: &Array, _: Indexing, _: &mut Array) -> Result<()> {
        bail!(Device, "the cpu has no scatter")
    }

    fn sort(&self, _: &Array, _: usize, _: bool, _: &mut Array) -> Result<()> {
        bail!(Device, "the cpu has no sort")
    }

    fn random(&self, _: Random, _: &mut Array) -> Result<()> {
        bail!(Device, "the cpu has no random")
    }

    fn count(&self, _: &Array) -> Result<usize> {
        bail!(Device, "the cpu has no count")
    }

    fn fast(&self, form: &FastForm, inputs: &[Option<&Array>], for_backward: bool) -> Option<Result<FastResult>> {
        fast::forward(form, inputs, for_backward)
    }

    fn fast_backward(&self, form: &FastForm, pass: FastBackward) -> Option<Result<Vec<Option<Array>>>> {
        fast::backward(form, pass)
    }

    fn matmul(&self, product: Matmul, output: &mut Array) -> Result<()> {
        matmul::matmul(product, output)
    }
}
