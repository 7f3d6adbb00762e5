//! One row of rounded activations times a panel. It is bound by memory, so the codes are decoded in registers.

use super::decode::{MOST_VECTORS, Passes, Step, unrolled, with_coding};
use super::format::{Coding, Format};
use super::layout::{PANEL, UNITS};
use super::rounded::Rounded;
use crate::simd::{Bits, ByteDot, CACHE_LINE, Products, Vector, prefetch};

/// The processor's own prefetcher stops at the end of each page.
pub(super) const PREFETCH_BYTES: usize = 2048;

/// The panel must be aligned to four bytes.
pub(super) fn multiply<D: ByteDot>(dot: D, format: Format, panel: &[u8], inputs: &[Rounded]) -> [f32; PANEL] {
    with_coding!(dot, format, |coding| multiply_as(dot, coding, panel, inputs))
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
            // SAFETY: the block is whole and aligned, and it has this step.
            let weights = unsafe { Step::each(dot, coding, block.as_ptr(), step) };
            let starts = [Vector::splat(simd, input.starts[0]), Vector::splat(simd, input.starts[1])];
            let mut sums = [starts; MOST_VECTORS];
            unrolled!(UNITS, |unit| {
                let factors = Vector::splat(simd, input.units[unit]);
                unrolled!(PANEL / Bits::<D>::LANES, |vector| add(dot, passes, weights[vector], unit, factors, &mut sums[vector]), 0 1 2 3);
            });
            for (vector, total) in totals[..vectors].iter_mut().enumerate() {
                for (pass, &sums) in sums[vector][..passes.count()].iter().enumerate() {
                    let [scale, least] = weights[vector].pass_scales(pass);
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

/// Adds a unit's products to the sums of the passes that take it.
#[inline(always)]
fn add<D: ByteDot>(dot: D, passes: Passes, weights: Step<D>, unit: usize, factors: Bits<D>, sums: &mut [Bits<D>; 2]) {
    let pass = usize::from(!passes.units(0).contains(&unit));
    sums[pass] = dot.dot(sums[pass], weights.factors(pass, unit), factors);
    if const { matches!(D::PRODUCTS, Products::Paired) } && passes == Passes::Digits {
        sums[1] = dot.dot(sums[1], weights.factors(1, unit), factors);
    }
}
