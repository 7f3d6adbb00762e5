//! The host's processor. This layer plans the loops, and `dimwise_kernels` runs them.

mod device;
mod direct;
#[cfg(feature = "linalg")]
mod factor;
mod fast;
#[cfg(feature = "fft")]
mod fourier;
mod index;
mod lines;
mod map;
mod matmul;
mod memory;
mod program;
mod random;
mod raw;
mod reduce;
mod scratch;
#[cfg(test)]
mod tests;
mod walk;

use super::{
    Array, Backend, Buffer, Indexing, Input, InputOutline, Kernel, Map, Matmul, Outlines, Random, Reduction,
    fast::operands,
};
use crate::{
    base::{DType, Result, Shape},
    ir::composite,
};
pub use device::Cpu;
use dimwise_kernels::memory::OutOfMemory;
pub use memory::CpuMemory;
use memory::new_array;
pub(crate) use memory::{bytes_for_weights, out_of_memory};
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
        map::copy_converting(array, &mut copy);
    }
    Ok(Cow::Owned(copy))
}

/// Lets `fill` write the contiguous `output` as `dtype`, by way of a temporary array if it is of another.
fn through(dtype: DType, output: &mut Array, fill: impl FnOnce(&mut Array) -> Result<(), OutOfMemory>) -> Result<()> {
    if output.dtype == dtype {
        fill(output).map_err(out_of_memory)?;
    } else {
        let mut temporary = new_array(output.shape(), dtype)?;
        fill(&mut temporary).map_err(out_of_memory)?;
        map::copy_converting(&temporary, output);
    }
    Ok(())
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

    fn outline(&self, kernel: &Kernel, inputs: &[InputOutline]) -> Option<Outlines> {
        match kernel {
            #[cfg(feature = "linalg")]
            Kernel::Factorise(job) => job.outputs(inputs),
            #[cfg(feature = "fft")]
            Kernel::Fourier(transform) => super::fourier::outputs(transform, inputs),
            Kernel::Fast { form, saves } => fast::outline::forward(form, *saves, inputs),
            Kernel::FastBackward { form, wanted } => fast::outline::backward(form, wanted, inputs),
            _ => None,
        }
    }

    fn run(&self, kernel: &Kernel, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
        match *kernel {
            // It never fails, so that an update in place cannot stop half way.
            Kernel::Map(ref code) => {
                map::map(code.on(inputs), outputs);
                Ok(())
            }
            Kernel::Reduce { reduction, ref first, ref shape } => {
                reduce::reduce(reduction, first.on(inputs), shape, outputs[0])
            }
            Kernel::Scan { scan, axis } => lines::scan(scan, inputs[0].expect_array(), axis, outputs[0]),
            Kernel::Matmul => matmul::matmul(Matmul::of(inputs), outputs[0]),
            Kernel::Gather { axis, wraps } => {
                let [table, index] = operands(inputs);
                index::gather(table, Indexing { axis, index, wraps }, outputs[0])
            }
            Kernel::Scatter { combine, axis, wraps } => {
                let [values, index] = operands(inputs);
                index::scatter(combine, values, Indexing { axis, index, wraps }, outputs[0])
            }
            Kernel::Sort { axis, descending } => lines::sort(inputs[0].expect_array(), axis, descending, outputs[0]),
            Kernel::Random(distribution) => random::fill(Random::of(distribution, inputs), outputs[0]),
            #[cfg(feature = "linalg")]
            Kernel::Factorise(job) => factor::factorise(job, inputs, outputs),
            #[cfg(feature = "fft")]
            Kernel::Fourier(ref transform) => fourier::transform(transform, inputs, outputs),
            Kernel::Fast { ref form, .. } => fast::forward(form, inputs, outputs),
            Kernel::FastBackward { ref form, ref wanted } => fast::backward(form, wanted, inputs, outputs),
        }
    }

    fn map_flat(&self, map: &Map, len: usize, output: &mut Array) -> bool {
        program::Plan::kept(map.program).and_then(|plan| direct::run_small(plan, map, len, output)).is_some()
    }

    fn sorts_partly(&self) -> bool {
        true
    }

    fn count(&self, mask: &Array) -> Result<usize> {
        let program = composite!(Bool, |mask| mask.cast(DType::I64)).program(mask.dtype.class());
        let ones = Map { program, inputs: &[Input::Array(mask)], precision: DType::F32 };
        let mut total = new_array(&Shape::from_elem(1, mask.layout.rank()), DType::I64)?;
        reduce::reduce(Reduction::Sum, ones, mask.shape(), &mut total)?;
        Ok(total.as_slice::<i64>()[0] as usize)
    }
}
