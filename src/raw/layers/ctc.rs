//! Connectionist temporal classification: the likelihood of a label sequence, over all its alignments with the frames.

use super::loss::LossReduction;
use crate::{
    base::{Class, DType, Result, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, map, op},
};

/// The settings of [`ctc_loss_with`](crate::loss::ctc_loss_with).
///
/// ```
/// # use dimwise::prelude::*;
/// assert_ne!(CtcOptions::new().blank(27).zero_infinity(), CtcOptions::default());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct CtcOptions {
    blank: usize,
    zero_infinity: bool,
}

impl CtcOptions {
    /// The blank is class 0, and labels that cannot be aligned have an infinite loss.
    pub const fn new() -> Self {
        CtcOptions { blank: 0, zero_infinity: false }
    }

    /// The class that stands for no label.
    pub fn blank(self, blank: usize) -> Self {
        CtcOptions { blank, ..self }
    }

    /// Gives no loss where there are too few frames for the labels. Either way, such an item has no gradient.
    pub fn zero_infinity(self) -> Self {
        CtcOptions { zero_infinity: true, ..self }
    }
}

impl DynTensor {
    /// Minus the log-likelihood of `labels`, which are `(batch, label)`, under these log-probabilities, which are
    /// `(batch, frame, class)`. See [`ctc_loss`](crate::loss::ctc_loss).
    ///
    /// # Errors
    /// If the log-probabilities are not `Float` or the others not `Int`, the shapes or devices do not fit, a length is
    /// outside its axis, the blank or a label is not a class, or a label is the blank.
    #[track_caller]
    pub fn ctc_loss(
        &self,
        labels: &DynTensor,
        frame_counts: &DynTensor,
        label_counts: &DynTensor,
        options: CtcOptions,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let reduction = reduction.into();
        op("ctc_loss", || ctc(self, labels, [frame_counts, label_counts], options, reduction))
    }
}

fn ctc(
    scores: &DynTensor,
    labels: &DynTensor,
    [frame_counts, label_counts]: [&DynTensor; 2],
    options: CtcOptions,
    reduction: Option<LossReduction>,
) -> Result<DynTensor> {
    scores.require("the prediction", &[Class::Float])?;
    labels.require("the tensor of labels", &[Class::Int])?;
    let (own, given) = (scores.describe(), labels.describe());
    ensure!(
        scores.rank() == 3 && labels.rank() == 2 && own.sizes[0] == given.sizes[0],
        Shape,
        "the prediction must be (batch, frame, class) and the labels (batch, label), but they are {own} and {given}"
    );
    ensure!(options.blank < own.sizes[2], Index, "the blank is {}, which is not a class of {own}", options.blank);
    let frame_counts = checked_counts(frame_counts, scores, "the vector of frame counts")?;
    let label_counts = checked_counts(label_counts, labels, "the vector of label counts")?;

    let mut losses = log_likelihoods(scores, labels, &frame_counts, &label_counts, options.blank)?.neg()?;
    if options.zero_infinity {
        losses = losses.eq(f64::INFINITY)?.if_else(0.0, &losses)?;
    }
    if reduction == Some(LossReduction::Mean) {
        losses = losses.div(label_counts.clamp_min(1)?.cast(DType::F64)?)?;
    }
    losses.squeezed(&[1])?.as_loss(reduction, scores.dtype())
}

/// `counts` as a column of i64, once each is known to lie within the second axis of `rows`.
fn checked_counts(counts: &DynTensor, rows: &DynTensor, role: &str) -> Result<DynTensor> {
    counts.require(role, &[Class::Int])?;
    rows.require_one_for_each(0, role, Some(counts))?;
    let (counts, most) = (counts.in_precision(DType::I64)?, rows.shape()[1]);
    let problem = || format!("{role} has a value that is not from 0 to {most}");
    counts.unless(&counts.lt(0)?.bitwise_or(counts.gt(most)?)?, &problem)?.unsqueezed(1)
}

/// The forward recursion, over states that are the labels with a blank on each side of each. It runs in f64, since the
/// logarithms grow with every frame while the gradients need their differences.
fn log_likelihoods(
    scores: &DynTensor,
    labels: &DynTensor,
    frame_counts: &DynTensor,
    label_counts: &DynTensor,
    blank: usize,
) -> Result<DynTensor> {
    let (batch, frames, longest) = (scores.shape()[0], scores.shape()[1], labels.shape()[1]);
    let count = 2 * longest + 1;
    let is_given = DynTensor::arange(longest, DType::I64, labels.device())?.lt(label_counts)?;
    let labels = labels.in_precision(DType::I64)?;
    let problem =
        || format!("a label is {blank}, which is the blank. Keep that class for it, or set `blank` to another.");
    let labels = is_given.if_else(labels.unless(&labels.eq(blank)?.bitwise_and(&is_given)?, &problem)?, blank)?;
    let pairs = DynTensor::stack(&[&labels.full_like(blank)?, &labels], -1)?.merged(1)?;
    let states = pairs.pad_constant(&[(1, 0, 1)], blank)?;
    let may_skip = states.ne(states.pad_constant(&[(1, 2, 0)], blank)?.narrowed(1, 0, count))?;

    let emitted = scores.gathered(2, &states.unsqueezed(1)?.expanded(&[batch, frames, count])?, false);
    let emitted = emitted.map_err(|error| scores.with_classes_named(2, error))?.in_precision(DType::F64)?;
    let step = composite!(Float, |same, next, skipping, may_skip: Bool, emitted, frame: Int, frames: Int| {
        let reached = log_of_sum([same, next, may_skip.select(skipping, f64::NEG_INFINITY)]);
        frame.lt(frames).select(reached + emitted, same)
    });
    // Two states that nothing reaches come before the first.
    let padded = |totals: DynTensor| totals.pad_constant(&[(1, 2, 0)], f64::NEG_INFINITY);
    let start = emitted.constant(&[batch, 1], 0.0)?.pad_constant(&[(1, 0, count as isize - 1)], f64::NEG_INFINITY)?;
    let mut totals = padded(start)?;
    for frame in 0..frames {
        let [same, next, skipping] = [2, 1, 0].map(|start| totals.narrowed(1, start, count).into());
        let emitted = emitted.narrowed(1, frame, 1).squeezed(&[1])?.into();
        totals =
            padded(map(step, [same, next, skipping, (&may_skip).into(), emitted, frame.into(), frame_counts.into()])?)?;
    }
    let end = |offset: i64| totals.gathered(1, &label_counts.mul(2)?.add(offset)?, false);
    let either = composite!(Float, |label, blank| log_of_sum([label, blank, label.constant(f64::NEG_INFINITY)]));
    map(either, [end(1)?.into(), end(2)?.into()])
}

/// The logarithm of the sum of the exponentials. Where every term is minus infinity, its derivatives are all zero.
fn log_of_sum([a, b, c]: [Sym; 3]) -> Sym {
    let largest = a.max(b).max(c).detach();
    let is_empty = largest.eq(f64::NEG_INFINITY);
    let shift = is_empty.select(0.0, largest);
    is_empty.select(1.0, (a - shift).exp() + (b - shift).exp() + (c - shift).exp()).log() + largest
}
