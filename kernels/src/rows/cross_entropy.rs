//! Cross-entropy from logits and class ids.

use super::check_length;
use super::pass::Passes;
use super::softmax::sum_of_exp;
use crate::math::exp_non_positive;
use crate::simd::{Float, Simd};

/// Cross-entropy over rows of logits.
#[derive(Clone, Copy, Debug)]
pub struct CrossEntropy<'a> {
    /// How many logits a row has.
    pub classes: usize,
    /// The right class of each row.
    pub labels: &'a [i64],
    /// A row with this label has a loss and a gradient of zero.
    pub ignored_label: Option<i64>,
}

/// A row's logsumexp as `[max, Σ exp(x - max)]`. In one number, a large `max` would swamp the rest.
pub type LogSumExp<T> = [T; 2];

impl CrossEntropy<'_> {
    /// The first label that is neither a class nor ignored.
    pub fn first_bad_label(&self) -> Option<i64> {
        let is_class = |label: i64| usize::try_from(label).is_ok_and(|class| class < self.classes);
        self.labels.iter().copied().find(|&label| !is_class(label) && Some(label) != self.ignored_label)
    }

    fn check<T>(&self, logits: &[T]) {
        check_length("labels", self.labels, super::row_count(logits.len(), self.classes));
        if let Some(label) = self.first_bad_label() {
            panic!("the label {label} is not one of {} classes", self.classes);
        }
    }

    /// The class of a row, unless the row is ignored.
    #[inline(always)]
    fn class(&self, row: usize) -> Option<usize> {
        let label = self.labels[row];
        (Some(label) != self.ignored_label).then_some(label as usize)
    }

    #[inline(always)]
    pub(super) fn forward<T: Float, S: Simd>(
        self,
        simd: S,
        logits: &[T],
        losses: &mut [T],
        saved: &mut [LogSumExp<T>],
    ) {
        self.check(logits);
        check_length("losses", &*losses, self.labels.len());
        check_length("saved", &*saved, self.labels.len());
        let passes = Passes::<T::Unrolled<S>>::new(simd, self.classes);
        for (row, logits) in logits.chunks_exact(self.classes).enumerate() {
            let Some(class) = self.class(row) else {
                (losses[row], saved[row]) = (T::ZERO, [T::ZERO; 2]);
                continue;
            };
            let max = passes.max(logits);
            let sum = sum_of_exp(passes, logits, passes.splat(max));
            losses[row] = T::from_f64(max.as_() - logits[class].as_() + sum.ln());
            saved[row] = [max, T::from_f64(sum)];
        }
    }

    #[inline(always)]
    pub(super) fn backward<T: Float, S: Simd>(
        self,
        simd: S,
        logits: &[T],
        saved: &[LogSumExp<T>],
        gradient: &[T],
        logits_gradient: &mut [T],
    ) {
        self.check(logits);
        check_length("saved", saved, self.labels.len());
        check_length("gradient", gradient, self.labels.len());
        check_length("logits_gradient", &*logits_gradient, logits.len());
        let passes = Passes::<T::Unrolled<S>>::new(simd, self.classes);
        let rows = logits.chunks_exact(self.classes).zip(logits_gradient.chunks_exact_mut(self.classes));
        for (row, (logits, result)) in rows.enumerate() {
            let Some(class) = self.class(row) else {
                result.fill(T::ZERO);
                continue;
            };
            let [max, sum] = saved[row];
            let (max, scale) = (passes.splat(max), passes.splat(gradient[row] / sum));
            passes.each(
                #[inline(always)]
                |span| span.store(result, exp_non_positive(span.load(logits) - max) * scale),
            );
            result[class] += -gradient[row];
        }
    }
}
