//! Device memory, and a strided view of it.

use crate::base::{DType, Error, Layout};
use std::{any::Any, sync::Arc};

/// Memory that one device owns. It may stand for work that has not run yet.
pub(crate) trait Buffer: Any + Send + Sync {
    /// The size in bytes that was asked for.
    fn byte_len(&self) -> usize;

    /// The contents, where the host can read them in place. They are aligned for every element type.
    fn host_bytes(&self) -> Option<&[u8]> {
        None
    }

    /// As [`Buffer::host_bytes`], for writing.
    fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        None
    }

    /// Notes that it was made to hold a tensor that is growing.
    fn mark_growing(&mut self) {}

    /// Notes that its tensor has moved to a larger buffer. If it was [growing](Buffer::mark_growing), nothing is likely
    /// to ask for this size again, so it need not be kept for reuse.
    fn mark_outgrown(&mut self) {}

    /// Why this buffer has no contents, where that is already known.
    fn fault(&self) -> Option<&Error> {
        None
    }
}

/// Stands in for memory that could not be had or filled. A device sees it only in `map_flat`.
struct Faulted(Error);

impl Buffer for Faulted {
    fn byte_len(&self) -> usize {
        usize::MAX
    }

    fn fault(&self) -> Option<&Error> {
        Some(&self.0)
    }
}

/// A tensor as a device sees it. The layout stays within the buffer. A `Bool` element is a byte, 0 or 1.
#[derive(Clone)]
pub(crate) struct Array {
    pub buffer: Arc<dyn Buffer>,
    pub layout: Layout,
    pub dtype: DType,
}

impl Array {
    pub fn faulted(fault: Error, layout: Layout, dtype: DType) -> Array {
        Array { buffer: Arc::new(Faulted(fault)), layout, dtype }
    }

    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The same memory under another layout.
    pub fn view(&self, layout: Layout) -> Array {
        Array { buffer: self.buffer.clone(), layout, dtype: self.dtype }
    }

    /// The buffer as the type that its device made.
    pub fn buffer_as<B: Buffer>(&self) -> &B {
        (&*self.buffer as &dyn Any).downcast_ref().expect("the core checks that operands are on one device")
    }
}
