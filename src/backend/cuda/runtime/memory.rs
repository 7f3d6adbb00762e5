//! Buffers on the GPU.

use super::{
    Stream,
    checks::Doubts,
    driver::{Event, checked},
};
use crate::{
    backend::{Array, Buffer},
    base::{DType, Error, Layout, Result, element_count, error},
};
use cudarc::driver::sys::{self, CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT, CUresult};
use std::{any::Any, sync::Arc};

pub(super) struct Memory {
    /// Null when there are no bytes, which the driver refuses to allocate.
    pub address: u64,
    bytes: usize,
    pub doubts: Doubts,
    stream: Arc<Stream>,
}

impl Buffer for Memory {
    fn byte_len(&self) -> usize {
        self.bytes
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.bytes > 0 && self.stream.gpu.bind().is_ok() {
            // SAFETY: the memory is freed in its stream's order, after all the work that uses it.
            unsafe { sys::cuMemFreeAsync(self.address, self.stream.handle()) };
        }
    }
}

/// Where an array's first element is on the GPU.
#[inline]
pub(in super::super) fn address_of(array: &Array) -> u64 {
    // An empty view may have any offset.
    let offset = array.layout.offset.wrapping_mul(array.dtype.size_in_bytes());
    array.buffer_as::<Memory>().address.wrapping_add(offset as u64)
}

/// Whether an array's first element can start a `Pack` of `lanes`.
pub(in super::super) fn is_aligned(array: &Array, lanes: usize) -> bool {
    address_of(array).is_multiple_of((lanes * array.dtype.size_in_bytes()).min(16) as u64)
}

impl Stream {
    pub(super) fn allocate(&self, bytes: usize) -> Result<Memory> {
        let mut address = 0;
        if bytes > self.gpu.total_bytes {
            return Err(self.out_of_memory(bytes));
        } else if bytes > 0 {
            self.gpu.bind()?;
            // SAFETY: the pool and the stream are alive, and the call writes the address.
            let mut ask =
                || unsafe { sys::cuMemAllocFromPoolAsync(&mut address, bytes, self.gpu.pool.0, self.handle()) };
            let mut status = ask();
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                // Once the queued frees have happened, the pool's pieces can be joined.
                self.wait()?;
                self.gpu.trim_pool()?;
                status = ask();
            }
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                // What the attempt reserved would otherwise be kept from cuBLAS and from other processes.
                self.gpu.trim_pool()?;
                return Err(self.out_of_memory(bytes));
            }
            checked("allocate memory", status)?;
        }
        let stream = self.own.upgrade().expect("a stream is used through its Arc");
        Ok(Memory { address, bytes, doubts: Doubts::default(), stream })
    }

    pub fn new_buffer(&self, bytes: usize) -> Result<Arc<dyn Buffer>> {
        Ok(Arc::new(self.allocate(bytes)?))
    }

    /// A contiguous array whose contents are unspecified.
    pub fn new_array(&self, shape: &[usize], dtype: DType) -> Result<Array> {
        let bytes = element_count(shape).map_or(usize::MAX, |count| count.saturating_mul(dtype.size_in_bytes()));
        Ok(Array { buffer: self.new_buffer(bytes)?, layout: Layout::contiguous(shape), dtype })
    }

    #[cold]
    fn out_of_memory(&self, bytes: usize) -> Error {
        let in_use = self.gpu.pool_bytes(CU_MEMPOOL_ATTR_USED_MEM_CURRENT).unwrap_or(0);
        let [in_use, total] = [in_use, self.gpu.total_bytes].map(|bytes| bytes >> 20);
        error!(
            Fault,
            "{self} is out of memory: {bytes} bytes were wanted, and tensors hold {in_use} of its {total} MiB"
        )
    }

    /// A copy of a contiguous array, if that is on some GPU. The host does not wait.
    pub fn copy_from_gpu(&self, array: &Array) -> Option<Result<Arc<dyn Buffer>>> {
        let source = (&*array.buffer as &dyn Any).downcast_ref::<Memory>()?;
        let (from, bytes) = (&*source.stream, array.layout.numel() * array.dtype.size_in_bytes());
        let copy = || -> Result<Arc<dyn Buffer>> {
            let target = self.allocate(bytes)?;
            target.doubts.inherit(&source.doubts);
            if bytes > 0 {
                self.queue_after(from)?;
                let (to, start) = (target.address, address_of(array));
                // SAFETY: both ranges lie in live buffers, and the events keep the source as it is during the copy.
                checked("copy between devices", unsafe {
                    sys::cuMemcpyPeerAsync(to, self.gpu.context.0, start, from.gpu.context.0, bytes, self.handle())
                })?;
                from.queue_after(self)?;
            }
            Ok(Arc::new(target))
        };
        Some(copy())
    }

    /// Makes this stream's later work wait for what is queued on `other` now. This stream's GPU is left current.
    fn queue_after(&self, other: &Stream) -> Result<()> {
        other.gpu.bind()?;
        let mark = Event::new()?;
        mark.record(other)?;
        self.gpu.bind()?;
        mark.hold_back(self)
    }
}
