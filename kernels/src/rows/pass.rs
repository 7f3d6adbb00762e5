//! Passes over one row, with the partial vector at its end handled once for all kernels.

use num_traits::{AsPrimitive, float::FloatCore};
use std::ops::Range;

use crate::simd::{Float, Vector, prefetch};

/// How many elements are summed in their own precision before the total moves to `f64`.
const SUM_BLOCK: usize = 4096;

/// The place in a row of one vector, or of the fewer elements at the row's end.
#[derive(Clone, Copy)]
pub(super) struct Span<V: Vector> {
    simd: V::Simd,
    start: usize,
    whole: bool,
}

impl<V: Vector> Span<V> {
    #[inline(always)]
    pub(super) fn load(self, row: &[V::Element]) -> V {
        let rest = &row[self.start..];
        if self.whole { V::load(self.simd, rest) } else { V::load_partial(self.simd, rest) }
    }

    #[inline(always)]
    pub(super) fn store(self, row: &mut [V::Element], vector: V) {
        let rest = &mut row[self.start..];
        if self.whole { vector.store(rest) } else { vector.store_partial(rest) }
    }

    /// Starts fetching this span of a row that a later pass needs, so that memory works while this pass computes.
    #[inline(always)]
    pub(super) fn prefetch(self, row: &[V::Element]) {
        prefetch(row.as_ptr().wrapping_add(self.start));
    }

    /// As [`Span::prefetch`], for the row that follows `row`, if there is one.
    #[inline(always)]
    pub(super) fn prefetch_next(self, row: &[V::Element]) {
        prefetch(row.as_ptr().wrapping_add(row.len() + self.start));
    }
}

/// Makes passes over rows of one width. Every row that a pass touches must have exactly that width.
#[derive(Clone, Copy)]
pub(super) struct Passes<V: Vector> {
    simd: V::Simd,
    width: usize,
}

impl<V: Vector> Passes<V> {
    #[inline(always)]
    pub(super) fn new(simd: V::Simd, width: usize) -> Self {
        Self { simd, width }
    }

    /// `value` in every lane.
    #[inline(always)]
    pub(super) fn splat(self, value: V::Element) -> V {
        V::splat(self.simd, value)
    }

    /// `value`, rounded, in every lane.
    #[inline(always)]
    pub(super) fn splat_f64(self, value: f64) -> V {
        self.splat(Float::from_f64(value))
    }

    /// Visits each span of the row.
    #[inline(always)]
    pub(super) fn each(self, mut visit: impl FnMut(Span<V>)) {
        let mut start = 0;
        while self.width - start >= V::LANES {
            visit(Span { simd: self.simd, start, whole: true });
            start += V::LANES;
        }
        if start < self.width {
            visit(Span { simd: self.simd, start, whole: false });
        }
    }

    /// The greatest element that is not NaN, or `-∞`.
    #[inline(always)]
    pub(super) fn max(self, row: &[V::Element]) -> V::Element {
        let [[a], [b]] = self.fold(
            0..self.width,
            self.splat(-V::Element::infinity()),
            #[inline(always)]
            |span, [greatest]| [span.load(row).max(greatest)],
        );
        a.max(b).reduce_max()
    }

    /// `N` sums over the row, to which `add` adds one span's terms.
    ///
    /// `CHAINS` independent totals hide the latency of addition. One will do where the terms are costly.
    #[inline(always)]
    pub(super) fn sums<const CHAINS: usize, const N: usize>(
        self,
        mut add: impl FnMut(Span<V>, [V; N]) -> [V; N],
    ) -> [f64; N] {
        let mut totals = [0.0; N];
        let mut start = 0;
        while start < self.width {
            let end = self.width.min(start + SUM_BLOCK);
            #[expect(clippy::redundant_closure, reason = "a call through `&mut add` might not be inlined")]
            let chains = self.fold::<CHAINS, N>(
                start..end,
                V::zero(self.simd),
                #[inline(always)]
                |span, sums| add(span, sums),
            );
            for (which, total) in totals.iter_mut().enumerate() {
                let mut sum = chains[0][which];
                for chain in &chains[1..] {
                    sum = sum + chain[which];
                }
                *total += sum.reduce_sum().as_();
            }
            start = end;
        }
        totals
    }

    /// Folds `range`, which ends at a whole vector or at the row's end, into `CHAINS` sets of `N` accumulators.
    #[inline(always)]
    fn fold<const CHAINS: usize, const N: usize>(
        self,
        range: Range<usize>,
        initial: V,
        mut step: impl FnMut(Span<V>, [V; N]) -> [V; N],
    ) -> [[V; N]; CHAINS] {
        let (simd, Range { mut start, end }) = (self.simd, range);
        let mut chains = [[initial; N]; CHAINS];
        while CHAINS > 1 && end - start >= CHAINS * V::LANES {
            for chain in &mut chains {
                *chain = step(Span { simd, start, whole: true }, *chain);
                start += V::LANES;
            }
        }
        while end - start >= V::LANES {
            chains[0] = step(Span { simd, start, whole: true }, chains[0]);
            start += V::LANES;
        }
        if start < end {
            let stepped = step(Span { simd, start, whole: false }, chains[0]);
            for (accumulator, stepped) in chains[0].iter_mut().zip(stepped) {
                *accumulator = V::select(V::first_lanes(simd, end - start), stepped, *accumulator);
            }
        }
        chains
    }
}
