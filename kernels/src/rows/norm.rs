//! Layer norm and RMS norm.

use super::pass::{Passes, Span};
use super::{check_length, row_count};
use crate::simd::{Float, Simd, Vector};

/// Layer norm or RMS norm over rows.
#[derive(Clone, Copy, Debug)]
pub struct Norm<'a, T> {
    /// How many elements a row has.
    pub width: usize,
    /// Whether the mean is taken away, as in layer norm.
    pub centred: bool,
    /// What is added to the variance, or to the mean square.
    pub eps: f64,
    /// A factor for each column.
    pub weight: Option<&'a [T]>,
    /// An offset for each column. The backward pass does not need it.
    pub bias: Option<&'a [T]>,
}

/// `[rough mean, the rest of the mean, 1 / deviation]` of a row.
///
/// The mean is in two parts because, rounded to one, it could be off by much of the deviation.
pub type NormStatistics<T> = [T; 3];

/// Where the backward pass of a norm writes the gradients that are wanted. What they held is overwritten.
#[derive(Debug)]
pub struct NormGradients<'a, T> {
    /// The gradient of the input.
    pub input: Option<&'a mut [T]>,
    /// The gradient of the weight, summed over the given rows.
    pub weight: Option<&'a mut [T]>,
    /// The gradient of the bias, summed over the given rows.
    pub bias: Option<&'a mut [T]>,
}

/// A row's statistics in every lane.
#[derive(Clone, Copy)]
struct Normaliser<V> {
    rough_mean: V,
    rest_of_mean: V,
    scale: V,
}

impl<V: Vector> Normaliser<V> {
    #[inline(always)]
    fn new(passes: Passes<V>, [rough_mean, rest_of_mean, scale]: NormStatistics<V::Element>) -> Self {
        Self {
            rough_mean: passes.splat(rough_mean),
            rest_of_mean: passes.splat(rest_of_mean),
            scale: passes.splat(scale),
        }
    }

    #[inline(always)]
    fn normalise(self, x: V) -> V {
        (x - self.rough_mean - self.rest_of_mean) * self.scale
    }
}

impl<T: Float> Norm<'_, T> {
    #[inline(always)]
    pub(super) fn forward<S: Simd>(
        self,
        simd: S,
        input: &[T],
        output: &mut [T],
        mut saved: Option<&mut [NormStatistics<T>]>,
    ) {
        check_length("saved", saved.as_deref(), row_count(input.len(), self.width));
        check_length("output", &*output, input.len());
        check_length("weight", self.weight, self.width);
        check_length("bias", self.bias, self.width);
        let passes = Passes::<T::Unrolled<S>>::new(simd, self.width);
        for (row, (input, output)) in
            input.chunks_exact(self.width).zip(output.chunks_exact_mut(self.width)).enumerate()
        {
            let statistics = self.statistics(passes, input, output);
            if let Some(saved) = &mut saved {
                saved[row] = statistics;
            }
            let normaliser = Normaliser::new(passes, statistics);
            passes.each(
                #[inline(always)]
                |span| {
                    span.prefetch_next(input);
                    let weighted = self.weighted(span, normaliser.normalise(span.load(input)));
                    span.store(output, if let Some(bias) = self.bias { weighted + span.load(bias) } else { weighted });
                },
            );
        }
    }

    #[inline(always)]
    pub(super) fn backward<S: Simd>(
        self,
        simd: S,
        input: &[T],
        saved: &[NormStatistics<T>],
        gradient: &[T],
        mut results: NormGradients<T>,
    ) {
        let width = self.width;
        check_length("saved", saved, row_count(input.len(), width));
        check_length("gradient", gradient, input.len());
        check_length("weight", self.weight, width);
        check_length("results.input", results.input.as_deref(), input.len());
        for (name, total) in [("results.weight", &mut results.weight), ("results.bias", &mut results.bias)] {
            check_length(name, total.as_deref(), width);
            total.iter_mut().for_each(|total| total.fill(T::ZERO));
        }
        let passes = Passes::<T::Unrolled<S>>::new(simd, width);
        for (row, (input, gradient)) in input.chunks_exact(width).zip(gradient.chunks_exact(width)).enumerate() {
            let normaliser = Normaliser::new(passes, saved[row]);
            if let Some(result) = &mut results.input {
                self.input_gradient(passes, normaliser, input, gradient, &mut result[row * width..][..width]);
            }
            if let Some(total) = results.weight.as_deref_mut() {
                passes.each(
                    #[inline(always)]
                    |span| {
                        let normalised = normaliser.normalise(span.load(input));
                        span.store(total, span.load(gradient).mul_add(normalised, span.load(total)));
                    },
                );
            }
            if let Some(total) = results.bias.as_deref_mut() {
                passes.each(
                    #[inline(always)]
                    |span| span.store(total, span.load(gradient) + span.load(total)),
                );
            }
        }
    }

    /// The statistics of `row`. `output` is only prefetched.
    #[inline(always)]
    fn statistics<V: Vector<Element = T>>(self, passes: Passes<V>, row: &[T], output: &[T]) -> NormStatistics<T> {
        let share = 1.0 / self.width as f64;
        let mut rough_mean = T::ZERO;
        if self.centred {
            let [sum] = passes.sums::<2, 1>(
                #[inline(always)]
                |span, [sum]| [sum + span.load(row)],
            );
            rough_mean = T::from_f64(sum * share);
        }
        let centre = passes.splat(rough_mean);
        let [sum, squares] = passes.sums::<2, 2>(
            #[inline(always)]
            |span, [sum, squares]| {
                span.prefetch(output);
                let deviation = span.load(row) - centre;
                [sum + deviation, deviation.mul_add(deviation, squares)]
            },
        );
        let rest_of_mean = if self.centred { sum * share } else { 0.0 };
        let variance = (squares * share - rest_of_mean * rest_of_mean).clamp(0.0, f64::INFINITY);
        [rough_mean, T::from_f64(rest_of_mean), T::from_f64(1.0 / (variance + self.eps).sqrt())]
    }

    /// With `g` the weighted gradient and `n` the normalised input, `(g - mean(g) - n mean(g n)) / deviation`.
    /// RMS norm has no `mean(g)`.
    #[inline(always)]
    fn input_gradient<V: Vector<Element = T>>(
        self,
        passes: Passes<V>,
        normaliser: Normaliser<V>,
        input: &[T],
        gradient: &[T],
        result: &mut [T],
    ) {
        let share = 1.0 / self.width as f64;
        let [sum, dot] = passes.sums::<1, 2>(
            #[inline(always)]
            |span, [sum, dot]| {
                span.prefetch(result);
                let weighted = self.weighted(span, span.load(gradient));
                [sum + weighted, weighted.mul_add(normaliser.normalise(span.load(input)), dot)]
            },
        );
        let mean = passes.splat_f64(if self.centred { sum * share } else { 0.0 });
        let minus_mean_dot = passes.splat_f64(-dot * share);
        passes.each(
            #[inline(always)]
            |span| {
                span.prefetch_next(input);
                span.prefetch_next(gradient);
                let centred = self.weighted(span, span.load(gradient)) - mean;
                let projected = normaliser.normalise(span.load(input)).mul_add(minus_mean_dot, centred);
                span.store(result, projected * normaliser.scale);
            },
        );
    }

    #[inline(always)]
    fn weighted<V: Vector<Element = T>>(self, span: Span<V>, x: V) -> V {
        if let Some(weight) = self.weight { x * span.load(weight) } else { x }
    }
}
