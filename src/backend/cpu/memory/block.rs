//! Zeroed memory from the system.

use std::{alloc, ptr::NonNull};

/// A cache line, and the widest vector.
pub(super) const ALIGNMENT: usize = 64;

/// Initialised bytes that start on a cache line.
pub(in super::super) struct Block {
    start: NonNull<u8>,
    len: usize,
    /// The mapping that holds the bytes. Without one, they came from the global allocator.
    #[cfg(target_os = "linux")]
    mapping: Option<memmap2::MmapMut>,
}

// SAFETY: a block owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// `None` if the system refuses, or `len` is zero. What lies past the `wanted` bytes takes no memory until it is touched.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn zeroed(len: usize, wanted: usize) -> Option<Block> {
        #[cfg(target_os = "linux")]
        if len >= Self::SMALLEST_MAPPED {
            return if wanted >= Self::HUGE_PAGE {
                Block::on_huge_pages(len, wanted)
            } else {
                Block::on_small_pages(len)
            };
        }
        Block::on_the_heap(len)
    }

    /// As [`Block::zeroed`], but never a mapping of its own.
    pub fn on_the_heap(len: usize) -> Option<Block> {
        let layout = alloc::Layout::from_size_align(len, ALIGNMENT).ok().filter(|_| len > 0)?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Block {
            start,
            len,
            #[cfg(target_os = "linux")]
            mapping: None,
        })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the block owns `len` initialised bytes.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block owns `len` initialised bytes, and is borrowed mutably.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

#[cfg(target_os = "linux")]
impl Block {
    pub(super) const HUGE_PAGE: usize = 2 << 20;
    /// A mapping goes back to the system when it is dropped, whereas the allocator keeps what lies between live blocks.
    const SMALLEST_MAPPED: usize = 128 << 10;

    fn on_small_pages(len: usize) -> Option<Block> {
        let mut mapping = memmap2::MmapMut::map_anon(len).ok()?;
        Some(Block { start: NonNull::from(&mut mapping[..]).cast(), len, mapping: Some(mapping) })
    }

    /// Touching fresh memory costs a fault for each page, so huge pages fill several times faster.
    fn on_huge_pages(len: usize, wanted: usize) -> Option<Block> {
        let mut mapping = memmap2::MmapMut::map_anon(len.checked_add(Self::HUGE_PAGE)?).ok()?;
        let skipped = mapping.as_ptr().addr().wrapping_neg() % Self::HUGE_PAGE;
        // This is only advice: where it is refused, small pages serve.
        let _ = mapping.advise_range(memmap2::Advice::HugePage, skipped, wanted - wanted % Self::HUGE_PAGE);
        let start = NonNull::from(&mut mapping[skipped..]).cast();
        Some(Block { start, len, mapping: Some(mapping) })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if self.mapping.is_some() {
            return;
        }
        // SAFETY: `on_the_heap` checked this layout and allocated `start` with it.
        unsafe { alloc::dealloc(self.start.as_ptr(), alloc::Layout::from_size_align_unchecked(self.len, ALIGNMENT)) }
    }
}
