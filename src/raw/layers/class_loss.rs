//! Losses over an axis of classes.

use super::loss::{LossReduction, shared_out};
use crate::{
    backend::{FastForm, Reduction},
    base::{Class, DType, Error, ErrorKind, PerAxis, Result, Shape, element_count, ensure, error},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, fast, map, op},
};

/// The settings of [`cross_entropy_with`](crate::loss::cross_entropy_with) and [`nll_loss_with`](crate::loss::nll_loss_with).
///
/// ```
/// # use dimwise::prelude::*;
/// let options = ClassLossOptions::new().ignore_index(0).label_smoothing(0.1);
/// assert_ne!(options, ClassLossOptions::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct ClassLossOptions<R = LossReduction> {
    pub(crate) reduction: R,
    ignore_index: i64,
    label_smoothing: f64,
}

impl Default for ClassLossOptions {
    fn default() -> Self {
        ClassLossOptions::new()
    }
}

impl ClassLossOptions {
    /// The mean, without smoothing. As in PyTorch, the label -100 is ignored.
    pub const fn new() -> Self {
        ClassLossOptions { reduction: LossReduction::Mean, ignore_index: -100, label_smoothing: 0.0 }
    }
}

impl<R> ClassLossOptions<R> {
    /// A [`LossReduction`], or [`Unreduced`](crate::loss::Unreduced).
    pub fn reduction<New>(self, reduction: New) -> ClassLossOptions<New> {
        ClassLossOptions { reduction, ignore_index: self.ignore_index, label_smoothing: self.label_smoothing }
    }

    /// The label that gives no loss and no gradient, such as that of padding.
    pub fn ignore_index(self, ignore_index: i64) -> Self {
        ClassLossOptions { ignore_index, ..self }
    }

    /// The share of the target, from 0 to 1, that is spread evenly over all the classes.
    pub fn label_smoothing(self, label_smoothing: f64) -> Self {
        ClassLossOptions { label_smoothing, ..self }
    }
}

type ClassSettings = ClassLossOptions<Option<LossReduction>>;

impl<R: Into<Option<LossReduction>>> ClassLossOptions<R> {
    fn settings(self) -> ClassSettings {
        let ClassLossOptions { reduction, ignore_index, label_smoothing } = self;
        ClassLossOptions { reduction: reduction.into(), ignore_index, label_smoothing }
    }
}

impl ClassSettings {
    fn checked_smoothing(self) -> Result<f64> {
        let smoothing = self.label_smoothing;
        ensure!((0.0..=1.0).contains(&smoothing), Value, "label smoothing is {smoothing}, not from 0 to 1");
        Ok(smoothing)
    }
}

/// What the values along the class axis are.
#[derive(Clone, Copy)]
enum Scores {
    Logits,
    LogProbabilities,
}

impl DynTensor {
    /// The cross-entropy of these logits, whose axis `class` holds the classes. See [`cross_entropy`](crate::loss::cross_entropy).
    ///
    /// # Errors
    /// If the logits are not `Float`, the labels are not `Int` or not of the logits' shape less that axis, a label is
    /// neither a class nor ignored, or the smoothing is outside `0..=1`.
    #[track_caller]
    pub fn cross_entropy(
        &self,
        labels: &DynTensor,
        class: isize,
        options: ClassLossOptions<impl Into<Option<LossReduction>>>,
    ) -> Result<DynTensor> {
        op("cross_entropy", || self.class_loss(Scores::Logits, labels, class, None, options.settings()))
    }

    /// The cross-entropy of these logits against a probability for each class. See [`soft_cross_entropy`](crate::loss::soft_cross_entropy).
    ///
    /// # Errors
    /// If an operand is not `Float`, the shapes or devices differ, or there is no such axis.
    #[track_caller]
    pub fn soft_cross_entropy(
        &self,
        target: &DynTensor,
        class: isize,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("soft_cross_entropy", || {
            let (dtype, class) = (self.target_dtype(target)?, self.axis(class)?);
            let scores = self.in_precision(dtype.accumulator())?.log_softmax(class as isize)?;
            let terms = map(composite!(Float, |score, share| -(score * share)), [scores.into(), target.into()])?;
            terms.sum(&[class as isize])?.as_loss(reduction.into(), dtype)
        })
    }

    /// Minus the log-probability that each label picks from the axis `class`. See [`nll_loss`](crate::loss::nll_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::cross_entropy`].
    #[track_caller]
    pub fn nll_loss(
        &self,
        labels: &DynTensor,
        class: isize,
        options: ClassLossOptions<impl Into<Option<LossReduction>>>,
    ) -> Result<DynTensor> {
        op("nll_loss", || self.class_loss(Scores::LogProbabilities, labels, class, None, options.settings()))
    }

    /// As [`DynTensor::cross_entropy`], with a weight for each class.
    /// See [`weighted_cross_entropy`](crate::loss::weighted_cross_entropy).
    ///
    /// # Errors
    /// As for that, and unless the weights are a `Float` vector along `class`, on this device.
    #[track_caller]
    pub fn weighted_cross_entropy(
        &self,
        labels: &DynTensor,
        class: isize,
        weights: &DynTensor,
        options: ClassLossOptions<impl Into<Option<LossReduction>>>,
    ) -> Result<DynTensor> {
        op("weighted_cross_entropy", || {
            self.class_loss(Scores::Logits, labels, class, Some(weights), options.settings())
        })
    }

    /// As [`DynTensor::nll_loss`], with a weight for each class. See [`weighted_nll_loss`](crate::loss::weighted_nll_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::weighted_cross_entropy`].
    #[track_caller]
    pub fn weighted_nll_loss(
        &self,
        labels: &DynTensor,
        class: isize,
        weights: &DynTensor,
        options: ClassLossOptions<impl Into<Option<LossReduction>>>,
    ) -> Result<DynTensor> {
        let options = options.settings();
        op("weighted_nll_loss", || self.class_loss(Scores::LogProbabilities, labels, class, Some(weights), options))
    }

    /// As [`DynTensor::soft_cross_entropy`], with a weight for each class.
    /// See [`weighted_soft_cross_entropy`](crate::loss::weighted_soft_cross_entropy).
    ///
    /// # Errors
    /// As for that, and unless the weights are a `Float` vector along `class`, on this device.
    #[track_caller]
    pub fn weighted_soft_cross_entropy(
        &self,
        target: &DynTensor,
        class: isize,
        weights: &DynTensor,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let reduction = reduction.into();
        op("weighted_soft_cross_entropy", || {
            let (dtype, axis) = (self.target_dtype(target)?, self.axis(class)?);
            let weights = self.class_weights(axis, weights)?.along_axis(axis, self.rank())?;
            self.soft_cross_entropy(&target.mul(weights)?, class, reduction)?.in_precision(dtype)
        })
    }

    /// The cross-entropy of the logits that a linear layer makes of these features.
    /// See [`linear_cross_entropy`](crate::loss::linear_cross_entropy).
    ///
    /// `weight` is `(class, .., feature)`, and `bias` lacks its last axis. Any axes between follow those of the
    /// features in the logits. `target` holds a label for each row of logits, or is `Float` and has their shape.
    ///
    /// # Errors
    /// As for [`DynTensor::linear`] and [`DynTensor::weighted_cross_entropy`].
    #[track_caller]
    pub fn linear_cross_entropy(
        &self,
        weight: &DynTensor,
        bias: Option<&DynTensor>,
        target: &DynTensor,
        class_weights: Option<&DynTensor>,
        options: ClassLossOptions<impl Into<Option<LossReduction>>>,
    ) -> Result<DynTensor> {
        let options = options.settings();
        op("linear_cross_entropy", || {
            self.projected(weight, bias)?.any_cross_entropy(self, target, class_weights, options)
        })
    }

    /// The linear layer whose outputs have all the axes of `weight` but the last.
    fn projected(&self, weight: &DynTensor, bias: Option<&DynTensor>) -> Result<DynTensor> {
        ensure!(weight.rank() >= 2, Shape, "the weight must be (class, .., feature), but it is {}", weight.describe());
        let (outputs, features) = weight.shape().split_at(weight.rank() - 1);
        if let Some(bias) = bias {
            let (given, whole) = (bias.describe(), weight.describe());
            ensure!(
                bias.shape() == outputs,
                Shape,
                "the bias {given} must be the weight {whole} without its last axis"
            );
        }
        let (count, bias) = (element_count(outputs)?, bias.map(|bias| bias.reshaped(&[bias.numel()])).transpose()?);
        let logits = self.linear(&weight.reshaped(&[count, features[0]])?, bias.as_ref())?;
        logits.reshaped(&self.shape()[..self.rank() - 1].iter().chain(outputs).copied().collect::<Shape>())
    }

    /// Against labels or probabilities. The classes are where `features` has its last axis.
    fn any_cross_entropy(
        &self,
        features: &DynTensor,
        target: &DynTensor,
        weights: Option<&DynTensor>,
        options: ClassSettings,
    ) -> Result<DynTensor> {
        let class = features.rank() - 1;
        if target.class() != Class::Float {
            return self.class_loss(Scores::Logits, target, class as isize, weights, options);
        }
        let smoothing = options.checked_smoothing()?;
        let target = target.mul(1.0 - smoothing)?.add(smoothing / self.shape()[class] as f64)?;
        match weights {
            Some(weights) => self.weighted_soft_cross_entropy(&target, class as isize, weights, options.reduction),
            None => self.soft_cross_entropy(&target, class as isize, options.reduction),
        }
    }

    /// `weights` in at least f32, once they are known to be one for each class.
    pub(super) fn class_weights(&self, class: usize, weights: &DynTensor) -> Result<DynTensor> {
        weights.require("the vector of weights", &[Class::Float])?;
        weights.require_device_of(self)?;
        self.require_one_for_each(class, "the vector of weights", Some(weights))?;
        weights.in_accumulator()
    }

    fn class_loss(
        &self,
        scores: Scores,
        labels: &DynTensor,
        class: isize,
        weights: Option<&DynTensor>,
        options: ClassSettings,
    ) -> Result<DynTensor> {
        let (ignored, smoothing) = (Some(options.ignore_index), options.checked_smoothing()?);
        let class = self.axis(class)?;
        let weights = weights.map(|weights| self.class_weights(class, weights)).transpose()?;
        let rows = self.rows_of_classes(class, labels)?;
        let ids = labels.in_precision(DType::I64)?.reshaped(&[labels.numel()])?;

        let named = |error| self.with_classes_named(class, error);
        let of_labels =
            |weights: &DynTensor| picked_losses(&weights.expanded(rows.shape())?, &ids, ignored, 0.0)?.neg();
        let shares = weights.as_ref().map(of_labels).transpose().map_err(named)?;

        let losses = match scores {
            Scores::Logits if smoothing == 0.0 => {
                let form = FastForm::CrossEntropy { ignored_label: ignored };
                let losses = fast(form, &[Some(&rows), Some(&ids)], cross_entropy_composite);
                losses.and_then(|losses| weighted(losses, shares.as_ref()))
            }
            Scores::Logits => {
                picked_losses(&weighted(log_probabilities(&rows)?, weights.as_ref())?, &ids, ignored, smoothing)
            }
            Scores::LogProbabilities => picked_losses(&weighted(rows, weights.as_ref())?, &ids, ignored, smoothing),
        };
        let losses = losses.map_err(named)?;

        let count: Operand = match (options.reduction, shares) {
            (None, _) => return losses.in_precision(self.dtype())?.reshaped(labels.shape()),
            (Some(LossReduction::Mean), Some(shares)) => shares.reduced(Reduction::Sum, &[0])?.into(),
            (Some(LossReduction::Mean), None) => {
                let counts = composite!(Int, |label, ignored| label.ne(ignored).select(1.0, 0.0));
                let operands = &mut [ids.into(), options.ignore_index.into()];
                Elementwise::new(counts, operands)?.storing(losses.dtype()).reduce(Reduction::Sum, &[0])?.into()
            }
            (Some(other), _) => other.divisor(labels.shape()).into(),
        };
        shared_out(losses.reduced(Reduction::Sum, &[0])?, count, self.dtype())
    }

    /// These scores as a matrix with a row for each label.
    pub(super) fn rows_of_classes(&self, class: usize, labels: &DynTensor) -> Result<DynTensor> {
        self.require("the prediction", &[Class::Float])?;
        labels.require("the tensor of labels", &[Class::Int])?;
        labels.require_device_of(self)?;
        let others = || (0..self.rank()).filter(|&axis| axis != class);
        ensure!(
            others().map(|axis| &self.shape()[axis]).eq(labels.shape()),
            Shape,
            "the labels must have the shape of {} without axis {}, but they are {}",
            self.describe(),
            self.axis_name(class),
            labels.describe()
        );
        let order: PerAxis<usize> = others().chain([class]).collect();
        self.permuted(&order).reshaped(&[labels.numel(), self.shape()[class]])
    }

    pub(super) fn with_classes_named(&self, class: usize, error: Error) -> Error {
        if error.kind() != ErrorKind::Index {
            return error;
        }
        // Only the start says which label. The rest would describe the flattened rows, which the user never saw.
        let message = error.to_string();
        let cause = message.split(':').next().unwrap_or(&message);
        error!(Index, "a label is not a class on axis {} of {}: {cause}", self.axis_name(class), self.describe())
    }
}

pub(super) fn weighted(x: DynTensor, weights: Option<&DynTensor>) -> Result<DynTensor> {
    match weights {
        Some(weights) => x.mul(weights),
        None => Ok(x),
    }
}

fn cross_entropy_composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::CrossEntropy { ignored_label }, &[Some(logits), Some(labels)]) = (form, inputs) else {
        unreachable!("a composite is given its own form")
    };
    picked_losses(&log_probabilities(logits)?, labels, ignored_label, 0.0)
}

fn log_probabilities(logits: &DynTensor) -> Result<DynTensor> {
    logits.in_accumulator()?.log_softmax(1)
}

/// The loss of each row of log-probabilities, in f32 or f64.
fn picked_losses(rows: &DynTensor, labels: &DynTensor, ignored: Option<i64>, smoothing: f64) -> Result<DynTensor> {
    let (wide, labels) = (rows.dtype().accumulator(), labels.unsqueezed(1)?);
    let counts: Operand = match ignored {
        Some(ignored) => {
            map(composite!(Int, |label, ignored| label.ne(ignored)), [(&labels).into(), ignored.into()])?.into()
        }
        None => true.into(),
    };
    let index =
        map(composite!(Int, |counts: Bool, label| counts.select(label, 0.0)), [counts.borrowed(), labels.into()])?;
    let mut likelihood = rows.gathered(1, &index, false)?.in_precision(wide)?;
    if smoothing > 0.0 {
        let (total, each) = (rows.reduced_as(Reduction::Sum, &[1], wide)?, smoothing / rows.shape()[1] as f64);
        let blend = composite!(Float, |picked, kept, total, each| picked * kept + total * each);
        likelihood = map(blend, [likelihood.into(), (1.0 - smoothing).into(), total.into(), each.into()])?;
    }
    let loss = composite!(Float, |counts: Bool, likelihood| counts.select(-likelihood, 0.0));
    map(loss, [counts, likelihood.into()])?.squeezed(&[1])
}
