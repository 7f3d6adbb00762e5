//! Keeps freed blocks for reuse, since fresh memory costs a page fault for each page that is touched.

use super::Block;
use dimwise_kernels::memory::{attempt, on_shortage};
use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
};

const DEFAULT_CAP: usize = 1 << 30;
/// The pool may always hold this much, however little has been in use.
const ALWAYS_ALLOWED: usize = 32 << 20;
/// Each doubling of size has `1 << CLASS_BITS` classes, so a block is at most a quarter larger than was asked.
const CLASS_BITS: u32 = 2;

static POOL: Mutex<Pool> = Mutex::new(Pool::new(DEFAULT_CAP));

/// The pool of the process.
pub(in super::super) fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the CPU's buffer pool holds and has done. See [`Cpu::memory`](crate::Cpu::memory).
///
/// Sizes count whole blocks, which are up to a quarter larger than their tensors. A tensor of at most 128 bytes takes
/// no block, and is not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuMemory {
    /// The bytes that live tensors hold.
    pub bytes_in_use: usize,
    /// The most bytes that were in use at once, since the start or [`Cpu::reset_peak`](crate::Cpu::reset_peak).
    pub peak_bytes_in_use: usize,
    /// The bytes that are kept for reuse.
    pub bytes_cached: usize,
    /// The most bytes that may be kept for reuse.
    pub cap: usize,
    /// How many blocks have been given to tensors.
    pub buffers_handed_out: u64,
    /// How many of those were fresh from the system.
    pub buffers_from_system: u64,
}

pub(in super::super) struct Pool {
    /// For each size class, its free blocks with the time of their return, oldest first.
    classes: Vec<VecDeque<(u64, Block)>>,
    clock: u64,
    /// The peak of bytes in use, which is never reset.
    high_water: usize,
    pub stats: CpuMemory,
}

/// The class of a block that holds `len` bytes, and that class's size.
fn size_class(len: usize) -> Option<(usize, usize)> {
    let shift = len.checked_ilog2()?.saturating_sub(CLASS_BITS);
    let steps = len.div_ceil(1 << shift);
    Some((((shift as usize) << CLASS_BITS) + steps, steps.checked_mul(1 << shift)?))
}

impl Pool {
    const fn new(cap: usize) -> Pool {
        let stats = CpuMemory {
            bytes_in_use: 0,
            peak_bytes_in_use: 0,
            bytes_cached: 0,
            cap,
            buffers_handed_out: 0,
            buffers_from_system: 0,
        };
        Pool { classes: Vec::new(), clock: 0, high_water: 0, stats }
    }

    /// A block of at least `len` bytes, or `None` if the system has none.
    pub fn take(&mut self, len: usize) -> Option<Block> {
        let (class, size) = size_class(len)?;
        // The newest block is the likeliest to be in a cache.
        let block = match self.classes.get_mut(class).and_then(VecDeque::pop_back) {
            Some((_, block)) => {
                self.stats.bytes_cached -= size;
                block
            }
            None => self.fresh(size, len)?,
        };
        self.count_handed_out(size);
        Some(block)
    }

    pub fn count_handed_out(&mut self, size: usize) {
        self.stats.buffers_handed_out += 1;
        self.stats.bytes_in_use += size;
        self.stats.peak_bytes_in_use = self.stats.peak_bytes_in_use.max(self.stats.bytes_in_use);
        self.high_water = self.high_water.max(self.stats.bytes_in_use);
    }

    fn fresh(&mut self, size: usize, wanted: usize) -> Option<Block> {
        // Sizes that keep changing leave blocks that nothing will ask for again. Those go long before the cap is met.
        let in_use = self.stats.bytes_in_use.checked_add(size)?;
        let allowed = self.high_water.max(in_use).saturating_mul(2).max(ALWAYS_ALLOWED);
        self.shrink_to(allowed - in_use);
        on_shortage(|| pool().shrink_to(0));
        let request = || attempt(size, || Block::zeroed(size, wanted));
        let block = request().or_else(|| {
            self.shrink_to(0);
            request()
        })?;
        self.stats.buffers_from_system += 1;
        Some(block)
    }

    pub fn give_back(&mut self, block: Block) {
        self.stats.bytes_in_use -= block.len();
        let (Some((class, size)), Some(room)) = (size_class(block.len()), self.stats.cap.checked_sub(block.len()))
        else {
            return;
        };
        self.shrink_to(room);
        if self.classes.len() <= class {
            self.classes.resize_with(class + 1, VecDeque::new);
        }
        self.clock += 1;
        self.classes[class].push_back((self.clock, block));
        self.stats.bytes_cached += size;
    }

    /// Frees the oldest blocks until at most `bytes` are cached.
    pub fn shrink_to(&mut self, bytes: usize) {
        while self.stats.bytes_cached > bytes {
            let oldest = self.classes.iter_mut().min_by_key(|free| free.front().map_or(u64::MAX, |(time, _)| *time));
            let (_, block) = oldest.and_then(VecDeque::pop_front).expect("cached bytes lie in some block");
            self.stats.bytes_cached -= block.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_holds_its_sizes_with_little_waste() {
        for len in (129..5000).chain([(1 << 30) - 1, 1 << 30, (1 << 30) + 1]) {
            let (class, size) = size_class(len).unwrap();
            assert!(len <= size && size <= len + len / 4, "{len} got {size}");
            assert_eq!(size_class(size), Some((class, size)));
            assert_eq!(size_class(size + 1).unwrap().0, class + 1);
        }
    }

    #[test]
    fn blocks_are_aligned_zeroed_and_reused() {
        let mut pool = Pool::new(DEFAULT_CAP);
        for len in [200, 70_000, 5 << 20] {
            let mut block = pool.take(len).unwrap();
            assert!(block.bytes().as_ptr().addr().is_multiple_of(64) && block.bytes()[len - 1] == 0);
            block.bytes_mut()[len - 1] = 7;
            pool.give_back(block);
            assert_eq!(pool.take(len - 1).unwrap().bytes()[len - 1], 7);
        }
        assert_eq!((pool.stats.buffers_handed_out, pool.stats.buffers_from_system), (6, 3));
    }

    #[test]
    fn the_cap_evicts_the_oldest() {
        let mut pool = Pool::new(4096);
        let blocks = [1024, 2048, 1536, 8192].map(|len| pool.take(len).unwrap());
        blocks.into_iter().for_each(|block| pool.give_back(block));
        assert_eq!((pool.stats.bytes_in_use, pool.stats.bytes_cached), (0, 2048 + 1536));
    }

    #[test]
    fn memory_follows_a_growing_tensor() {
        let mut pool = Pool::new(DEFAULT_CAP);
        let mut cache = pool.take(1 << 20).unwrap();
        for megabytes in 2..=100 {
            let grown = pool.take(megabytes << 20).unwrap();
            pool.give_back(std::mem::replace(&mut cache, grown));
            let CpuMemory { bytes_in_use, bytes_cached, peak_bytes_in_use, .. } = pool.stats;
            assert!(bytes_in_use + bytes_cached <= ALWAYS_ALLOWED.max(2 * peak_bytes_in_use));
        }
    }

    #[test]
    fn an_absurd_size_is_refused_after_emptying_the_pool() {
        let mut pool = Pool::new(DEFAULT_CAP);
        let block = pool.take(1000).unwrap();
        pool.give_back(block);
        assert!([1 << 50, isize::MAX as usize, usize::MAX].iter().all(|&len| pool.take(len).is_none()));
        assert_eq!((pool.stats.bytes_in_use, pool.stats.bytes_cached), (0, 0));
    }
}
