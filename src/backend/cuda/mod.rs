//! NVIDIA GPUs. This layer plans the launches, [`runtime`] queues them, and `dimwise_cuda_kernels` holds the kernels.

mod custom;
mod device;
mod fast;
mod index;
mod map;
mod matmul;
mod program;
mod random;
mod reduce;
mod refuse;
mod runtime;
mod scan;
mod sort;
mod strided;

use super::{
    Array, Backend, Buffer, Indexing, Input, InputOutline, Kernel, Map, Matmul, Outlines, Random, fast::operands,
};
use crate::base::{Error, Result};
pub(crate) use custom::KernelOperand;
pub use custom::{CudaKernel, CudaLaunch, CudaTensor};
pub use device::{Cuda, CudaMemory};
use runtime::{Stream, verdict_on};
use smallvec::SmallVec;
use std::sync::Arc;

impl Backend for Stream {
    fn alloc(&self, bytes: usize) -> Result<Arc<dyn Buffer>> {
        self.new_buffer(bytes)
    }

    fn upload(&self, bytes: &[u8]) -> Result<Arc<dyn Buffer>> {
        self.copy_from_host(bytes)
    }

    fn download(&self, array: &Array, bytes: &mut [u8]) -> Result<()> {
        self.copy_to_host(array, bytes)
    }

    fn fetch(&self, array: &Array) -> Option<Result<Arc<dyn Buffer>>> {
        self.copy_from_gpu(array)
    }

    fn synchronize(&self) -> Result<()> {
        self.wait()
    }

    fn evaluate(&self, arrays: &[&Array]) -> Result<()> {
        arrays.iter().copied().try_for_each(verdict_on)
    }

    fn outline(&self, kernel: &Kernel, inputs: &[InputOutline]) -> Option<Outlines> {
        match kernel {
            Kernel::Fast { form, saves } => fast::outline(self, form, *saves, inputs),
            Kernel::FastBackward { form, wanted } => fast::outline_gradients(form, wanted, inputs),
            _ => None,
        }
    }

    fn run(&self, kernel: &Kernel, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
        let outputs: SmallVec<[_; 4]> = outputs.iter().map(|output| &**output).collect();
        match *kernel {
            Kernel::Map(ref code) => self.run_map(code.on(inputs), &outputs),
            Kernel::Reduce { reduction, ref first, ref shape } => {
                self.run_reduce(reduction, first.on(inputs), shape, outputs[0])
            }
            Kernel::Scan { scan, axis } => self.run_scan(scan, inputs[0].expect_array(), axis, outputs[0]),
            Kernel::Matmul => self.run_matmul(Matmul::of(inputs), outputs[0]),
            Kernel::Gather { axis, wraps } => {
                let [table, index] = operands(inputs);
                self.run_gather(table, Indexing { axis, index, wraps }, outputs[0])
            }
            Kernel::Scatter { combine, axis, wraps } => {
                let [values, index] = operands(inputs);
                self.run_scatter(combine, values, Indexing { axis, index, wraps }, outputs[0])
            }
            Kernel::Sort { axis, descending } => self.run_sort(inputs[0].expect_array(), axis, descending, outputs[0]),
            Kernel::Random(distribution) => self.run_random(Random::of(distribution, inputs), outputs[0]),
            #[cfg(feature = "linalg")]
            Kernel::Factorise(job) => unreachable!("{job:?} was declined"),
            #[cfg(feature = "fft")]
            Kernel::Fourier(ref transform) => unreachable!("{transform:?} was declined"),
            Kernel::Fast { ref form, .. } => fast::forward(self, form, inputs, &outputs),
            Kernel::FastBackward { ref form, ref wanted } => fast::backward(self, form, wanted, inputs, &outputs),
        }
    }

    fn reserve(&self, map: Map, outputs: &mut [&mut Array]) -> Result<()> {
        let outputs: SmallVec<[_; 4]> = outputs.iter().map(|output| &**output).collect();
        map.inputs.iter().filter_map(Input::array).chain(outputs.iter().copied()).try_for_each(verdict_on)?;
        self.load_map(map, &outputs)
    }

    fn count(&self, mask: &Array) -> Result<usize> {
        self.count_true(mask)
    }

    fn refuse_late(&self, mask: &Array, error: &dyn Fn() -> Error) -> Option<Result<()>> {
        Some(self.refuse_mask(mask, error()))
    }

    fn sorts_partly(&self) -> bool {
        true
    }
}
