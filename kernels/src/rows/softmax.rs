//! Softmax and its logarithm.

use super::pass::Passes;
use super::{check_length, row_count};
use crate::math::exp_non_positive;
use crate::simd::{Float, Simd, Vector};

/// Softmax over rows.
#[derive(Clone, Copy, Debug)]
pub struct Softmax {
    /// How many elements a row has.
    pub width: usize,
    /// Whether the result is the softmax's logarithm.
    pub log: bool,
}

impl Softmax {
    #[inline(always)]
    pub(super) fn forward<T: Float, S: Simd>(self, simd: S, input: &[T], output: &mut [T]) {
        row_count(input.len(), self.width);
        check_length("output", &*output, input.len());
        let passes = Passes::<T::Unrolled<S>>::new(simd, self.width);
        for (input, output) in input.chunks_exact(self.width).zip(output.chunks_exact_mut(self.width)) {
            let max = passes.splat(passes.max(input));
            if self.log {
                let log_sum = passes.splat_f64(sum_of_exp(passes, input, max).ln());
                passes.each(
                    #[inline(always)]
                    |span| span.store(output, span.load(input) - max - log_sum),
                );
            } else {
                let [sum] = passes.sums::<1, 1>(
                    #[inline(always)]
                    |span, [sum]| {
                        span.prefetch_next(input);
                        span.prefetch_next(output);
                        let exp = exp_non_positive(span.load(input) - max);
                        span.store(output, exp);
                        [sum + exp]
                    },
                );
                let scale = passes.splat_f64(1.0 / sum);
                passes.each(
                    #[inline(always)]
                    |span| span.store(output, span.load(output) * scale),
                );
            }
        }
    }

    #[inline(always)]
    pub(super) fn backward<T: Float, S: Simd>(self, simd: S, output: &[T], gradient: &[T], input_gradient: &mut [T]) {
        row_count(output.len(), self.width);
        check_length("gradient", gradient, output.len());
        check_length("input_gradient", &*input_gradient, output.len());
        let passes = Passes::<T::Unrolled<S>>::new(simd, self.width);
        let rows = output.chunks_exact(self.width).zip(gradient.chunks_exact(self.width));
        for ((output, gradient), result) in rows.zip(input_gradient.chunks_exact_mut(self.width)) {
            if self.log {
                let [sum] = passes.sums::<2, 1>(
                    #[inline(always)]
                    |span, [sum]| [sum + span.load(gradient)],
                );
                let minus_sum = passes.splat_f64(-sum);
                passes.each(
                    #[inline(always)]
                    |span| {
                        span.store(result, exp_non_positive(span.load(output)).mul_add(minus_sum, span.load(gradient)));
                    },
                );
            } else {
                let [dot] = passes.sums::<2, 1>(
                    #[inline(always)]
                    |span, [dot]| [span.load(output).mul_add(span.load(gradient), dot)],
                );
                let dot = passes.splat_f64(dot);
                passes.each(
                    #[inline(always)]
                    |span| span.store(result, span.load(output) * (span.load(gradient) - dot)),
                );
            }
        }
    }
}

/// `Σ exp(x - max)` over a row.
#[inline(always)]
pub(super) fn sum_of_exp<V: Vector>(passes: Passes<V>, row: &[V::Element], max: V) -> f64 {
    let [sum] = passes.sums::<1, 1>(
        #[inline(always)]
        |span, [sum]| {
            span.prefetch_next(row);
            [sum + exp_non_positive(span.load(row) - max)]
        },
    );
    sum
}
