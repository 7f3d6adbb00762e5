//! Host memory, and typed slices over it.
//!
//! Every byte is initialised, being either a fresh zero or what an earlier tensor left, so a slice over it is sound.

mod block;
mod pool;
#[cfg(target_os = "linux")]
mod slab;

use crate::{
    backend::{Array, Buffer},
    base::{DType, Error, Layout, Result, ShapeText, element_count, error},
};
use block::Block;
use bytemuck::Pod;
use dimwise_kernels::memory::OutOfMemory;
pub use pool::CpuMemory;
pub(super) use pool::pool;
use std::sync::{Arc, OnceLock};

/// The most bytes that live inside the buffer's own `Arc`. Such a buffer never locks the pool.
const INLINE_BYTES: usize = 128;

struct Inline {
    len: usize,
    words: [u64; INLINE_BYTES / size_of::<u64>()],
}

impl Buffer for Inline {
    fn byte_len(&self) -> usize {
        self.len
    }

    fn host_bytes(&self) -> Option<&[u8]> {
        Some(&bytemuck::cast_slice(&self.words)[..self.len])
    }

    fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(&mut bytemuck::cast_slice_mut(&mut self.words)[..self.len])
    }
}

struct Pooled {
    len: usize,
    /// `None` only while it is being dropped.
    block: Option<Block>,
    is_growing: bool,
    is_worth_keeping: bool,
}

impl Buffer for Pooled {
    fn byte_len(&self) -> usize {
        self.len
    }

    fn host_bytes(&self) -> Option<&[u8]> {
        Some(&self.block.as_ref()?.bytes()[..self.len])
    }

    fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(&mut self.block.as_mut()?.bytes_mut()[..self.len])
    }

    fn mark_growing(&mut self) {
        self.is_growing = true;
    }

    fn mark_outgrown(&mut self) {
        self.is_worth_keeping = !self.is_growing;
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        match self.block.take() {
            Some(block) if self.is_worth_keeping => pool().give_back(block),
            Some(block) => pool().stats.bytes_in_use -= block.len(),
            None => {}
        }
    }
}

/// Whether each buffer is a heap block of just its size, so that a memory checker sees where and when it ends.
fn wants_exact_buffers() -> bool {
    static ASKED: OnceLock<bool> = OnceLock::new();
    cfg!(debug_assertions) && *ASKED.get_or_init(|| std::env::var_os("DIMWISE_EXACT_BUFFERS").is_some())
}

impl Buffer for Block {
    fn byte_len(&self) -> usize {
        self.len()
    }

    fn host_bytes(&self) -> Option<&[u8]> {
        Some(self.bytes())
    }

    fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(self.bytes_mut())
    }
}

/// The fault that a refused request for host memory becomes.
pub(crate) fn out_of_memory(OutOfMemory { bytes }: OutOfMemory) -> Error {
    error!(Fault, "out of memory: the cpu cannot allocate {bytes} bytes")
}

pub(super) fn alloc(len: usize) -> Result<Arc<dyn Buffer>> {
    let refused = || out_of_memory(OutOfMemory { bytes: len });
    if wants_exact_buffers() && len > 0 {
        return Ok(Arc::new(Block::on_the_heap(len).ok_or_else(refused)?));
    }
    if len <= INLINE_BYTES {
        return Ok(Arc::new(Inline { len, words: Default::default() }));
    }
    let block = pool().take(len).ok_or_else(refused)?;
    Ok(Arc::new(Pooled { len, block: Some(block), is_growing: false, is_worth_keeping: true }))
}

/// A vector of u8 for packed weights, whose contents are unspecified.
pub(crate) fn bytes_for_weights(len: usize) -> Result<Array> {
    #[cfg(target_os = "linux")]
    if !wants_exact_buffers()
        && let Some(part) = slab::Part::zeroed(len)
    {
        return Ok(Array { buffer: Arc::new(part), layout: Layout::contiguous(&[len]), dtype: DType::U8 });
    }
    new_array(&[len], DType::U8)
}

/// A new contiguous array whose contents are unspecified.
pub(super) fn new_array(shape: &[usize], dtype: DType) -> Result<Array> {
    let Some(len) = element_count(shape)?.checked_mul(dtype.size_in_bytes()) else {
        return Err(error!(Fault, "out of memory: the cpu cannot hold {} in {dtype}", ShapeText::unnamed(shape)));
    };
    Ok(Array { buffer: alloc(len)?, layout: Layout::contiguous(shape), dtype })
}

const ON_THE_HOST: &str = "the core checks that operands are on one device";

/// What the CPU sees of an array. `T` is any plain type, and `u8` for `Bool`.
impl Array {
    /// The whole buffer, which the layout's offset and strides index.
    #[inline]
    pub(super) fn elements<T: Pod>(&self) -> &[T] {
        let bytes = self.buffer.host_bytes().expect(ON_THE_HOST);
        bytemuck::cast_slice(&bytes[..bytes.len() / size_of::<T>() * size_of::<T>()])
    }

    /// As [`Array::elements`], for an output.
    #[inline]
    pub(super) fn elements_mut<T: Pod>(&mut self) -> &mut [T] {
        let buffer = Arc::get_mut(&mut self.buffer).expect("the core hands out only unshared outputs");
        let bytes = buffer.host_bytes_mut().expect(ON_THE_HOST);
        let whole = bytes.len() / size_of::<T>() * size_of::<T>();
        bytemuck::cast_slice_mut(&mut bytes[..whole])
    }

    /// The bytes of `len` consecutive elements from the offset on, if the host has them.
    #[inline(always)]
    pub(super) fn leading_bytes(&self, len: usize) -> Option<&[u8]> {
        let size = self.dtype.size_in_bytes();
        self.buffer.host_bytes()?.get(self.layout.offset * size..)?.get(..len.checked_mul(size)?)
    }

    /// As [`Array::leading_bytes`], for an output.
    #[inline(always)]
    pub(super) fn leading_bytes_mut(&mut self, len: usize) -> Option<&mut [u8]> {
        let size = self.dtype.size_in_bytes();
        let bytes = Arc::get_mut(&mut self.buffer)?.host_bytes_mut()?;
        bytes.get_mut(self.layout.offset * size..)?.get_mut(..len.checked_mul(size)?)
    }

    /// Just the elements of a contiguous array. With `u8` it gives their bytes.
    #[inline]
    pub(super) fn as_slice<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.elements::<u8>()[self.byte_range()])
    }

    /// As [`Array::as_slice`], for an output.
    #[inline]
    pub(super) fn as_mut_slice<T: Pod>(&mut self) -> &mut [T] {
        let range = self.byte_range();
        bytemuck::cast_slice_mut(&mut self.elements_mut::<u8>()[range])
    }

    #[inline]
    fn byte_range(&self) -> std::ops::Range<usize> {
        debug_assert!(self.layout.is_contiguous(), "{:?} is not contiguous", self.layout);
        let (size, count) = (self.dtype.size_in_bytes(), self.layout.numel());
        // An empty view's offset may lie anywhere.
        let start = if count == 0 { 0 } else { self.layout.offset * size };
        start..start + count * size
    }
}
