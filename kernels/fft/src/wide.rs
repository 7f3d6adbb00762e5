//! Plain loops, compiled once more for the wider vectors of the processor that runs them.

use dimwise_kernels::Isa;

/// The length of the arrays whose loops become vector instructions.
pub(crate) const LANES: usize = 8;

#[inline(always)]
pub(crate) fn lanes<T>(values: &[T], start: usize) -> &[T; LANES] {
    values[start..].first_chunk().expect("a whole vector is left")
}

/// Calls `body`, which must be `#[inline(always)]`, as must all that it calls.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn vectorized(isa: Isa, body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if isa.vectors() >= dimwise_kernels::Vectors::Avx2 && is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(body: impl FnOnce()) {
            body();
        }
        // SAFETY: the processor has it.
        return unsafe { with_avx2(body) };
    }
    body();
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, and every such processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}
