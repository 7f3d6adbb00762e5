//! Memory for packed weights, which lie side by side on huge pages.
//!
//! Each token streams every weight past, half as fast again from huge pages, and most weights are too small to fill one.

use super::{Block, pool};
use crate::backend::Buffer;
use dimwise_kernels::memory::attempt;
use memmap2::{Advice, MmapMut, MmapRaw, UncheckedAdvice};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// Less is not worth a huge page, and more fills nearly whole ones by itself.
const PART_BYTES: RangeInclusive<usize> = 32 << 10..=64 << 20;
/// Only address space: a slab takes memory as it is written. Each wastes part of its last huge page, so they grow
/// quickly, within these sizes.
const SLAB_BYTES: [usize; 2] = [64 << 20, 1 << 30];

/// The slab that is being filled, and how far.
static OPEN: Mutex<(Weak<MmapRaw>, usize)> = Mutex::new((Weak::new(), 0));

/// Bytes of a slab, which no other part has. They are never handed out again.
pub(super) struct Part {
    slab: Arc<MmapRaw>,
    start: usize,
    len: usize,
}

impl Part {
    /// `None` if the size does not suit, or the system refuses.
    pub fn zeroed(len: usize) -> Option<Part> {
        let size = PART_BYTES.contains(&len).then(|| Part::size(len))?;
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let (slab, start) = attempt(size, || match open.0.upgrade() {
            Some(slab) if open.1 + size <= slab.len() => Some((slab, open.1)),
            full => new_slab(next_len(full.map_or(0, |slab| slab.len()).max(size))),
        })?;
        *open = (Arc::downgrade(&slab), start + size);
        drop(open);
        pool().count_handed_out(size);
        Some(Part { slab, start, len })
    }

    fn size(len: usize) -> usize {
        len.next_multiple_of(super::block::ALIGNMENT)
    }
}

fn next_len(last: usize) -> usize {
    last.saturating_mul(16).clamp(SLAB_BYTES[0], SLAB_BYTES[1])
}

/// With where its first huge page starts.
fn new_slab(len: usize) -> Option<(Arc<MmapRaw>, usize)> {
    let slab = MmapRaw::from(MmapMut::map_anon(len).ok()?);
    // This is only advice: where it is refused, small pages serve.
    let _ = slab.advise(Advice::HugePage);
    let start = slab.as_ptr().addr().wrapping_neg() % Block::HUGE_PAGE;
    Some((Arc::new(slab), start))
}

impl Buffer for Part {
    fn byte_len(&self) -> usize {
        self.len
    }

    fn host_bytes(&self) -> Option<&[u8]> {
        // SAFETY: these bytes of the slab are this part's alone, and a mapping starts as zeros.
        Some(unsafe { std::slice::from_raw_parts(self.slab.as_ptr().add(self.start), self.len) })
    }

    fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: as above, and the part is borrowed mutably.
        Some(unsafe { std::slice::from_raw_parts_mut(self.slab.as_mut_ptr().add(self.start), self.len) })
    }
}

/// Its whole pages go back to the system at once, however long its neighbours live.
impl Drop for Part {
    fn drop(&mut self) {
        pool().stats.bytes_in_use -= Part::size(self.len);
        // No system's pages are larger. Advice on part of one would clear a neighbour's bytes too.
        const LARGEST_PAGE: usize = 64 << 10;
        let skipped = (self.slab.as_ptr().addr() + self.start).wrapping_neg() % LARGEST_PAGE;
        let whole = Part::size(self.len).saturating_sub(skipped) / LARGEST_PAGE * LARGEST_PAGE;
        if whole > 0 {
            // SAFETY: these pages are this part's alone, and nothing borrows it any more.
            let _ = unsafe { self.slab.unchecked_advise_range(UncheckedAdvice::DontNeed, self.start + skipped, whole) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_a_part_leaves_its_neighbours_whole() {
        let sizes = [40_000, 200_001, 33_000, 20 << 20, 20 << 20, 70_000];
        let mut parts = Vec::from_iter(sizes.map(|len| Part::zeroed(len).unwrap()));
        for part in &mut parts {
            let bytes = part.host_bytes_mut().unwrap();
            assert!(bytes.as_ptr().addr().is_multiple_of(64) && bytes[0] == 0 && bytes[bytes.len() - 1] == 0);
            bytes.fill(7);
        }
        [3, 1].into_iter().for_each(|index| drop(parts.remove(index)));
        assert!(parts.iter().all(|part| part.host_bytes().unwrap() == vec![7; part.len]));
        assert!(Part::zeroed(1000).is_none() && Part::zeroed(usize::MAX).is_none());
    }
}
