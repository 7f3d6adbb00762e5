//! Losses. Each is computed and totalled in at least f32, and rounded once.

use crate::{
    backend::{FastForm, Reduction},
    base::{Class, DType, Error, ErrorKind, PerAxis, Result, ensure, error},
    ir::{Composite, composite},
    raw::{AxisSet, DynTensor, Elementwise, Operand, fast, map, op},
};

/// How the losses of all the elements become one number. To keep them apart, pass [`Unreduced`] in its place.
///
/// ```
/// # use dimwise::prelude::*;
/// let (x, target) = (tensor![1.0, 3.0], tensor![0.0, 0.0]);
/// assert_eq!(l1_loss_with(&x, &target, LossReduction::Sum).item::<f32>()?, 4.0);
/// assert_eq!(l1_loss_with(&x, &target, Unreduced).to_vec::<f32>()?, [1.0, 3.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LossReduction {
    /// The mean. Ignored labels do not count, and the mean of nothing is NaN.
    #[default]
    Mean,
    /// The sum.
    Sum,
}

/// In place of a [`LossReduction`], keeps the loss of each element. It is a type of its own because the shape differs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(alias = "none")]
pub struct Unreduced;

impl From<Unreduced> for Option<LossReduction> {
    fn from(_: Unreduced) -> Self {
        None
    }
}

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
    /// A [`LossReduction`], or [`Unreduced`].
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
        op("cross_entropy", || self.class_loss(Scores::Logits, labels, class, options.settings()))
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
            let losses = terms.sum(&[class as isize])?;
            let count = match reduction.into() {
                None => return losses.in_precision(dtype),
                Some(LossReduction::Sum) => 1.0,
                Some(LossReduction::Mean) => losses.numel() as f64,
            };
            shared_out(losses.sum_all()?, count.into(), dtype)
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
        op("nll_loss", || self.class_loss(Scores::LogProbabilities, labels, class, options.settings()))
    }

    /// The squared error. See [`mse_loss`](crate::loss::mse_loss).
    ///
    /// # Errors
    /// If an operand is not `Float`, or the shapes or devices differ. A loss never broadcasts.
    #[track_caller]
    pub fn mse_loss(&self, target: &DynTensor, reduction: impl Into<Option<LossReduction>>) -> Result<DynTensor> {
        op("mse_loss", || self.pointwise_loss(Pointwise::Squared, target, reduction.into()))
    }

    /// The absolute error. See [`l1_loss`](crate::loss::l1_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`].
    #[track_caller]
    pub fn l1_loss(&self, target: &DynTensor, reduction: impl Into<Option<LossReduction>>) -> Result<DynTensor> {
        op("l1_loss", || self.pointwise_loss(Pointwise::Absolute, target, reduction.into()))
    }

    /// Half the squared error up to `delta`, and a straight line beyond. See [`huber_loss`](crate::loss::huber_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`], and if `delta` is not positive.
    #[track_caller]
    #[doc(alias = "smooth_l1_loss")]
    pub fn huber_loss(
        &self,
        target: &DynTensor,
        delta: f64,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("huber_loss", || {
            ensure!(delta > 0.0, Value, "delta must be above 0, but it is {delta}");
            self.pointwise_loss(Pointwise::Huber { delta }, target, reduction.into())
        })
    }

    /// The cross-entropy of the sigmoid of these logits. See [`binary_cross_entropy_with_logits`](crate::loss::binary_cross_entropy_with_logits).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`].
    #[track_caller]
    pub fn binary_cross_entropy_with_logits(
        &self,
        target: &DynTensor,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("binary_cross_entropy_with_logits", || self.pointwise_loss(Pointwise::Logistic, target, reduction.into()))
    }

    /// The precision of a loss against `target`, which must have this very shape.
    fn target_dtype(&self, target: &DynTensor) -> Result<DType> {
        let dtype = self.float_dtype_with(&[Some(target)])?;
        let (own, wanted) = (self.describe(), target.describe());
        ensure!(own.sizes == wanted.sizes, Shape, "the prediction is {own} but the target is {wanted}");
        Ok(dtype)
    }

    fn pointwise_loss(
        &self,
        loss: Pointwise,
        target: &DynTensor,
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        let dtype = self.target_dtype(target)?;
        let (meaning, setting) = loss.definition();
        let mut operands: PerAxis<Operand> = [self.into(), target.into()].into_iter().chain(setting).collect();
        let losses = Elementwise::new(meaning, &mut operands)?;
        let Some(reduction) = reduction else { return losses.run() };
        let total =
            losses.storing(dtype.accumulator()).reduce(Reduction::Sum, &(0..self.rank()).collect::<AxisSet>())?;
        let count = if reduction == LossReduction::Mean { self.numel() as f64 } else { 1.0 };
        shared_out(total, count.into(), dtype)
    }

    fn class_loss(
        &self,
        scores: Scores,
        labels: &DynTensor,
        class: isize,
        options: ClassSettings,
    ) -> Result<DynTensor> {
        let ClassLossOptions { reduction, ignore_index, label_smoothing } = options;
        ensure!((0.0..=1.0).contains(&label_smoothing), Value, "label smoothing is {label_smoothing}, not from 0 to 1");
        let class = self.axis(class)?;
        let rows = self.rows_of_classes(class, labels)?;
        let ids = labels.in_precision(DType::I64)?.reshaped(&[labels.numel()])?;

        let losses = match scores {
            Scores::Logits if label_smoothing == 0.0 => {
                let form = FastForm::CrossEntropy { ignored_label: Some(ignore_index) };
                fast(form, &[Some(&rows), Some(&ids)], cross_entropy_composite)
            }
            Scores::Logits => picked_losses(&log_probabilities(&rows)?, &ids, Some(ignore_index), label_smoothing),
            Scores::LogProbabilities => picked_losses(&rows, &ids, Some(ignore_index), label_smoothing),
        };
        let losses = losses.map_err(|error| self.with_classes_named(class, error))?;

        let count: Operand = match reduction {
            None => return losses.in_precision(self.dtype())?.reshaped(labels.shape()),
            Some(LossReduction::Sum) => 1.0.into(),
            Some(LossReduction::Mean) => {
                let counts = composite!(Int, |label, ignored| label.ne(ignored).select(1.0, 0.0));
                let operands = &mut [ids.into(), ignore_index.into()];
                Elementwise::new(counts, operands)?.storing(losses.dtype()).reduce(Reduction::Sum, &[0])?.into()
            }
        };
        shared_out(losses.reduced(Reduction::Sum, &[0])?, count, self.dtype())
    }

    /// These scores as a matrix with a row for each label.
    fn rows_of_classes(&self, class: usize, labels: &DynTensor) -> Result<DynTensor> {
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

    fn with_classes_named(&self, class: usize, error: Error) -> Error {
        if error.kind() != ErrorKind::Index {
            return error;
        }
        // Only the start says which label. The rest would describe the flattened rows, which the user never saw.
        let message = error.to_string();
        let cause = message.split(':').next().unwrap_or(&message);
        error!(Index, "a label is not a class on axis {} of {}: {cause}", self.axis_name(class), self.describe())
    }
}

/// A loss that compares each element with its own target.
#[derive(Clone, Copy)]
enum Pointwise {
    Squared,
    Absolute,
    Huber { delta: f64 },
    Logistic,
}

impl Pointwise {
    /// The program, and its operand after the prediction and the target if it has one.
    fn definition(self) -> (&'static Composite, Option<Operand<'static>>) {
        match self {
            Pointwise::Squared => (composite!(Float, |x, target| (x - target) * (x - target)), None),
            Pointwise::Absolute => (composite!(Float, |x, target| (x - target).abs()), None),
            Pointwise::Huber { delta } => {
                let huber = composite!(Float, |x, target, delta| {
                    let (error, size) = (x - target, (x - target).abs());
                    let loss = size.lt(delta).select(error * error * 0.5, delta * (size - delta * 0.5));
                    loss.with_derivative(
                        &[error, delta],
                        &[|at| at.g * at.a.abs().gt(at.b).select(at.a.sign() * at.b, at.a)],
                    )
                });
                (huber, Some(delta.into()))
            }
            Pointwise::Logistic => {
                let logistic = composite!(Float, |x, target| {
                    let loss = x.max(0.0) - x * target + (-x.abs()).exp().log1p();
                    loss.with_derivative(&[x, target], &[|at| at.g * (at.a.sigmoid() - at.b), |at| -at.g * at.a])
                });
                (logistic, None)
            }
        }
    }
}

/// `total / count`, with no axes.
fn shared_out(total: DynTensor, count: Operand, dtype: DType) -> Result<DynTensor> {
    let share = composite!(Float, |total, count| total / count);
    Elementwise::new(share, &mut [total.into(), count])?.storing(dtype).run()?.reshaped(&[])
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
