//! The CPU as users name it, and its settings.

use super::{CpuBackend, CpuMemory, memory::pool};
use crate::{
    backend::{AnyDevice, Device},
    base::sealed::Sealed,
};
use dimwise_kernels::{Isa, parallel};

/// The host's processor and memory: the default device.
///
/// It picks its SIMD instructions at run time, spreads large operations over threads, and keeps freed buffers for
/// reuse. Its settings belong to the whole process.
///
/// ```
/// use dimwise::{Cpu, Device};
/// assert_eq!(Cpu.to_any().to_string(), "cpu");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cpu;

impl Sealed for Cpu {}

#[diagnostic::do_not_recommend]
impl Device for Cpu {
    #[inline]
    fn to_any(&self) -> AnyDevice {
        AnyDevice::of_static(&CpuBackend)
    }

    fn from_any(device: &AnyDevice) -> Option<Cpu> {
        device.is::<CpuBackend>().then_some(Cpu)
    }
}

impl Cpu {
    /// How many threads a large operation uses, the calling one included.
    ///
    /// ```
    /// assert!(dimwise::Cpu::thread_count() >= 1);
    /// ```
    pub fn thread_count() -> usize {
        parallel::thread_count()
    }

    /// Sets how many threads a large operation uses. Zero restores the default. No result depends on it.
    ///
    /// ```
    /// use dimwise::Cpu;
    /// Cpu::set_thread_count(1);
    /// assert_eq!(Cpu::thread_count(), 1);
    /// ```
    pub fn set_thread_count(threads: usize) {
        parallel::set_thread_count(threads);
    }

    /// The SIMD instructions in use: the best that the processor has, unless `DIMWISE_ISA` names a lesser set.
    ///
    /// ```
    /// assert!(["avx512", "avx2", "neon", "portable"].contains(&dimwise::Cpu::instruction_set()));
    /// ```
    ///
    /// # Panics
    /// If `DIMWISE_ISA` is set to an unknown name.
    pub fn instruction_set() -> &'static str {
        Isa::current().vectors().name()
    }

    /// What the buffer pool holds, and how often it has been asked.
    ///
    /// ```
    /// let stats = dimwise::Cpu::memory();
    /// assert!(stats.bytes_in_use <= stats.peak_bytes_in_use && stats.bytes_cached <= stats.cap);
    /// ```
    pub fn memory() -> CpuMemory {
        pool().stats
    }

    /// Starts measuring [`CpuMemory::peak_bytes_in_use`] afresh, from what is in use now.
    ///
    /// ```
    /// use dimwise::Cpu;
    /// Cpu::reset_peak();
    /// let stats = Cpu::memory();
    /// assert_eq!(stats.peak_bytes_in_use, stats.bytes_in_use);
    /// ```
    pub fn reset_peak() {
        let stats = &mut pool().stats;
        stats.peak_bytes_in_use = stats.bytes_in_use;
    }

    /// Returns every cached buffer to the system. Live tensors keep theirs.
    ///
    /// ```
    /// use dimwise::Cpu;
    /// Cpu::empty_pool();
    /// assert_eq!(Cpu::memory().bytes_cached, 0);
    /// ```
    pub fn empty_pool() {
        pool().shrink_to(0);
    }

    /// Sets the most bytes that the pool keeps for reuse. The default is 1 GiB, and zero turns pooling off.
    ///
    /// The buffers that were freed longest ago go first. Whatever the cap, cached and live buffers together take at
    /// most twice the most that were ever live at once, or 32 MiB if that is more.
    ///
    /// ```
    /// use dimwise::Cpu;
    /// Cpu::set_pool_cap(64 << 20);
    /// assert_eq!(Cpu::memory().cap, 64 << 20);
    /// ```
    pub fn set_pool_cap(bytes: usize) {
        let mut pool = pool();
        pool.stats.cap = bytes;
        pool.shrink_to(bytes);
    }
}
