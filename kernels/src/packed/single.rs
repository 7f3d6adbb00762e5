//! One row of rounded activations times a panel. It is bound by memory, so the codes are decoded in registers.

use super::decode::{MOST_VECTORS, Rows};
use super::format::{Coding, Format};
use super::layout::{PANEL, UNITS};
use super::rounded::Rounded;
use crate::simd::{Bits, ByteDot, CACHE_LINE, Vector, prefetch};

/// The processor's own prefetcher stops at the end of each page.
pub(super) const PREFETCH_BYTES: usize = 1024;

pub(super) type Kernel<D> = fn(D, &[u8], &[Rounded]) -> [f32; PANEL];

/// The kernel of a quantized format. Its panel must be aligned to four bytes.
pub(super) fn kernel<D: ByteDot>(format: Format) -> Kernel<D> {
    macro_rules! each {
        ($($index:literal)*) => { [$(multiply::<D, $index> as Kernel<D>),*] };
    }
    each!(0 1 2 3 4 5 6 7 8 9 10 11)[format as usize]
}

fn multiply<D: ByteDot, const FORMAT: usize>(dot: D, panel: &[u8], inputs: &[Rounded]) -> [f32; PANEL] {
    dot.vectorize(
        #[inline(always)]
        || multiply_as(dot, const { Format::ALL[FORMAT].coding().unwrap() }, panel, inputs),
    )
}

#[inline(always)]
fn multiply_as<D: ByteDot>(dot: D, coding: Coding, panel: &[u8], inputs: &[Rounded]) -> [f32; PANEL] {
    let (simd, passes, vectors) = (dot.simd(), coding.passes(D::PRODUCTS), PANEL / Bits::<D>::LANES);
    let step_bytes = coding.packed_block_bytes() / coding.steps;
    assert!(panel.as_ptr().cast::<u32>().is_aligned());
    let mut totals = [Bits::<D>::zero(simd); MOST_VECTORS];
    for (block, inputs) in panel.chunks_exact(coding.packed_block_bytes()).zip(inputs.chunks_exact(coding.steps)) {
        for (step, input) in inputs.iter().enumerate() {
            for line in 0..step_bytes.div_ceil(CACHE_LINE) {
                prefetch(block.as_ptr().wrapping_add(step * step_bytes + line * CACHE_LINE + PREFETCH_BYTES));
            }
            for (vector, total) in totals[..vectors].iter_mut().enumerate() {
                // SAFETY: the block is whole and aligned, and it has this vector and this step.
                let weights = unsafe { Rows::new(dot, coding, block.as_ptr(), vector).step(step) };
                let mut sums = [Vector::splat(simd, input.starts[0]), Vector::splat(simd, input.starts[1])];
                for unit in 0..UNITS {
                    for (pass, sums) in sums[..passes.count()].iter_mut().enumerate() {
                        if passes.units(pass).contains(&unit) {
                            *sums = dot.dot(*sums, weights.factors(pass, unit), Vector::splat(simd, input.units[unit]));
                        }
                    }
                }
                for (pass, &sums) in sums[..passes.count()].iter().enumerate() {
                    let [scale, least] = weights.pass_scales(pass);
                    *total = dot.totals(sums).mul_add(scale * Vector::splat(simd, input.scale), *total);
                    if coding.has_min {
                        *total = least.mul_add(Vector::splat(simd, input.sums[pass]), *total);
                    }
                }
            }
        }
    }
    let mut output = [0.0; PANEL];
    for (total, output) in totals.iter().zip(output.chunks_exact_mut(Bits::<D>::LANES)) {
        total.store(output);
    }
    output
}
