//! Losses. The short form of each is the mean, and the form that ends in `_with` takes the options.
//!
//! The class losses keep their rules on one long line, since a compiler error quotes the signature down to the rule.

use crate::backend::Device;
use crate::base::{Float, Result, error, sealed::Sealed};
use crate::raw::{ClassLossOptions, DynTensor, LossReduction, Unreduced};
use crate::shape::{After, Along, ClassTargetFits, Dims, HasAxis, Selector, TargetFits, matching};
use crate::tensor::{Tensor, bounds::PointsInto};

/// What becomes of the losses of the elements: a [`LossReduction`], or [`Unreduced`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say how to reduce a loss",
    label = "expected `LossReduction::Mean`, `LossReduction::Sum` or `Unreduced`"
)]
pub trait ReducesLoss: Sealed + Copy + Into<Option<LossReduction>> {
    /// The result's shape, where the losses have the shape `D`.
    type Out<D: Dims>: Dims;

    #[doc(hidden)]
    fn out<D: Dims>(losses: D) -> Self::Out<D>;
}

impl Sealed for LossReduction {}
impl ReducesLoss for LossReduction {
    type Out<D: Dims> = ();
    fn out<D: Dims>(_: D) {}
}

impl Sealed for Unreduced {}
impl ReducesLoss for Unreduced {
    type Out<D: Dims> = D;
    fn out<D: Dims>(losses: D) -> D {
        losses
    }
}

/// The mean cross-entropy between `softmax(logits)` along the axis `class`, and the labels.
///
/// The labels have the logits' shape without that axis, which may be anywhere, and they
/// [point into](PointsInto) it. For a probability for each class in their place, use [`soft_cross_entropy`].
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch, Seq, Vocab }
/// let logits = Float::zeros((Batch(2), Seq(3), Vocab(50)), &Cpu);
/// let ids = Int::zeros((Batch(2), Seq(3)), &Cpu);
/// assert!((cross_entropy(&logits, &ids, Vocab)?.item::<f32>()? - 50f32.ln()).abs() < 1e-6);
/// assert!(cross_entropy(&logits, &(ids + 50), Vocab).is_err());
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a label is not a class, or the predictions are tracked and come straight from a `softmax`. The label -100 is
/// ignored, as in PyTorch.
///
/// # Panics
/// If an axis of the labels has another size in the predictions.
#[track_caller]
#[rustfmt::skip]
pub fn cross_entropy<D: HasAxis<S::Key, At>, I: PointsInto<D::Axis>, L: ClassTargetFits<After<I::Checked, D::Without>>, S, At, Dev>(
    logits: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    class: S,
) -> Result<Tensor<Float, (), Dev>>
where
    S: Selector,
    Dev: Device,
{
    cross_entropy_with(logits, labels, class, ClassLossOptions::new())
}

/// [`cross_entropy`] with another reduction, another ignored label, or label smoothing.
///
/// With [`Unreduced`], the result has the labels' shape.
///
/// ```
/// # use dimwise::prelude::*;
/// let options = ClassLossOptions::new().ignore_index(0).reduction(Unreduced);
/// let losses = cross_entropy_with(&tensor![[0.0, 0.0], [200.0, 0.0]], &tensor![0, 1], Last, options)?;
/// assert_eq!(losses.to_vec::<f32>()?, [0.0, 200.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a label is neither a class nor ignored, the smoothing is outside `0..=1`, or the predictions are tracked and
/// come straight from a `softmax`.
///
/// # Panics
/// If an axis of the labels has another size in the predictions.
#[track_caller]
#[rustfmt::skip]
pub fn cross_entropy_with<D: HasAxis<S::Key, At>, I: PointsInto<D::Axis>, L: ClassTargetFits<After<I::Checked, D::Without>>, S, At, Dev, R>(
    logits: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    _class: S,
    options: ClassLossOptions<R>,
) -> Result<Tensor<Float, R::Out<L>, Dev>>
where
    S: Selector,
    Dev: Device,
    R: ReducesLoss,
{
    let paired = (logits.dims.without(), labels.dims.fitted());
    check_class_loss("cross_entropy", "logits", logits, labels.dims, paired)?;
    Tensor::try_wrap(logits.raw.cross_entropy(&labels.raw, D::POSITION as isize, options), R::out(labels.dims))
}

/// The mean cross-entropy between `softmax(logits)` along the axis `class`, and probabilities of the same shape.
///
/// ```
/// # use dimwise::prelude::*;
/// let loss = soft_cross_entropy(&tensor![[0.0, 200.0]], &tensor![[0.25, 0.75]], Last);
/// assert_eq!(loss.item::<f32>()?, 50.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
#[doc(alias = "mixup", alias = "distillation")]
pub fn soft_cross_entropy<D: HasAxis<S::Key, At>, T: TargetFits<D>, S: Selector + Along, At, Dev: Device>(
    logits: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    class: S,
) -> Tensor<Float, (), Dev> {
    soft_cross_entropy_with(logits, target, class, LossReduction::Mean)
}

/// [`soft_cross_entropy`] with another reduction. With [`Unreduced`], only the axis `class` is dropped.
///
/// ```
/// # use dimwise::prelude::*;
/// let losses = soft_cross_entropy_with(&tensor![[0.0, 200.0]], &tensor![[0.25, 0.75]], Last, Unreduced);
/// assert_close!(losses, tensor![50.0]);
/// ```
///
/// # Panics
/// As for [`soft_cross_entropy`].
#[track_caller]
pub fn soft_cross_entropy_with<
    D: HasAxis<S::Key, At>,
    T: TargetFits<D>,
    S: Selector + Along,
    At,
    Dev: Device,
    R: ReducesLoss,
>(
    logits: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    _class: S,
    reduction: R,
) -> Tensor<Float, R::Out<D::Without>, Dev> {
    matching::same_dims("soft_cross_entropy", logits.dims, target.dims.fitted());
    let target = logits.meet("soft_cross_entropy", target);
    let losses = logits.raw.soft_cross_entropy(target, D::POSITION as isize, reduction);
    Tensor::wrap(losses, R::out(logits.dims.without()))
}

/// The mean of minus the log-probability that each label picks from the axis `class`.
///
/// The labels have the shape of the log-probabilities without that axis, and they [point into](PointsInto) it.
///
/// ```
/// # use dimwise::prelude::*;
/// let log_probabilities = tensor![[-0.5, -1.0], [-2.0, -0.125]];
/// assert_eq!(nll_loss(&log_probabilities, &tensor![1, 0], Last)?.item::<f32>()?, 1.5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a label is not a class, or the predictions are tracked and come straight from a `softmax`. The label -100 is
/// ignored, as in PyTorch.
///
/// # Panics
/// If an axis of the labels has another size in the predictions.
#[track_caller]
#[rustfmt::skip]
pub fn nll_loss<D: HasAxis<S::Key, At>, I: PointsInto<D::Axis>, L: ClassTargetFits<After<I::Checked, D::Without>>, S, At, Dev>(
    log_probabilities: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    class: S,
) -> Result<Tensor<Float, (), Dev>>
where
    S: Selector,
    Dev: Device,
{
    nll_loss_with(log_probabilities, labels, class, ClassLossOptions::new())
}

/// [`nll_loss`] with another reduction, another ignored label, or label smoothing.
///
/// With [`Unreduced`], the result has the labels' shape.
///
/// ```
/// # use dimwise::prelude::*;
/// let total = ClassLossOptions::new().reduction(LossReduction::Sum);
/// assert_eq!(nll_loss_with(&tensor![[-0.5, -1.0], [-2.0, -0.125]], &tensor![1, 0], Last, total)?.item::<f32>()?, 3.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a label is neither a class nor ignored, the smoothing is outside `0..=1`, or the predictions are tracked and
/// come straight from a `softmax`.
///
/// # Panics
/// If an axis of the labels has another size in the predictions.
#[track_caller]
#[rustfmt::skip]
pub fn nll_loss_with<D: HasAxis<S::Key, At>, I: PointsInto<D::Axis>, L: ClassTargetFits<After<I::Checked, D::Without>>, S, At, Dev, R>(
    log_probabilities: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    _class: S,
    options: ClassLossOptions<R>,
) -> Result<Tensor<Float, R::Out<L>, Dev>>
where
    S: Selector,
    Dev: Device,
    R: ReducesLoss,
{
    let paired = (log_probabilities.dims.without(), labels.dims.fitted());
    check_class_loss("nll_loss", "log-probabilities", log_probabilities, labels.dims, paired)?;
    Tensor::try_wrap(log_probabilities.raw.nll_loss(&labels.raw, D::POSITION as isize, options), R::out(labels.dims))
}

/// The mean squared error between two tensors of the same shape.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(mse_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0]).item::<f32>()?, 5.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn mse_loss<D: Dims, T: TargetFits<D>, Dev: Device>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
) -> Tensor<Float, (), Dev> {
    mse_loss_with(prediction, target, LossReduction::Mean)
}

/// [`mse_loss`] with another reduction. With [`Unreduced`], the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(mse_loss_with(&tensor![1.0, 5.0], &tensor![2.0, 2.0], Unreduced).to_vec::<f32>()?, [1.0, 9.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// As for [`mse_loss`].
#[track_caller]
pub fn mse_loss_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("mse_loss", prediction.dims, target.dims.fitted());
    Tensor::wrap(prediction.raw.mse_loss(prediction.meet("mse_loss", target), reduction), R::out(prediction.dims))
}

/// The mean absolute error between two tensors of the same shape.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(l1_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0]).item::<f32>()?, 2.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn l1_loss<D: Dims, T: TargetFits<D>, Dev: Device>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
) -> Tensor<Float, (), Dev> {
    l1_loss_with(prediction, target, LossReduction::Mean)
}

/// [`l1_loss`] with another reduction. With [`Unreduced`], the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(l1_loss_with(&tensor![1.0, 5.0], &tensor![2.0, 2.0], LossReduction::Sum).item::<f32>()?, 4.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// As for [`l1_loss`].
#[track_caller]
pub fn l1_loss_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("l1_loss", prediction.dims, target.dims.fitted());
    Tensor::wrap(prediction.raw.l1_loss(prediction.meet("l1_loss", target), reduction), R::out(prediction.dims))
}

/// The mean of half the squared error up to `delta`, and of a straight line beyond. The shapes are the same.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(huber_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0], 1.0).item::<f32>()?, 1.5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size, or `delta` is not positive.
#[track_caller]
#[doc(alias = "smooth_l1_loss")]
pub fn huber_loss<D: Dims, T: TargetFits<D>, Dev: Device>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    delta: f64,
) -> Tensor<Float, (), Dev> {
    huber_loss_with(prediction, target, delta, LossReduction::Mean)
}

/// [`huber_loss`] with another reduction. With [`Unreduced`], the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(huber_loss_with(&tensor![1.0, 5.0], &tensor![2.0, 2.0], 1.0, Unreduced).to_vec::<f32>()?, [0.5, 2.5]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// As for [`huber_loss`].
#[track_caller]
pub fn huber_loss_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    delta: f64,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("huber_loss", prediction.dims, target.dims.fitted());
    let target = prediction.meet("huber_loss", target);
    Tensor::wrap(prediction.raw.huber_loss(target, delta, reduction), R::out(prediction.dims))
}

/// The mean cross-entropy between `sigmoid(logits)` and probabilities of the same shape. It never overflows.
///
/// ```
/// # use dimwise::prelude::*;
/// let loss = binary_cross_entropy_with_logits(&tensor![200.0, 200.0], &tensor![1.0, 0.0]);
/// assert_eq!(loss.item::<f32>()?, 100.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn binary_cross_entropy_with_logits<D: Dims, T: TargetFits<D>, Dev: Device>(
    logits: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
) -> Tensor<Float, (), Dev> {
    binary_cross_entropy_with_logits_with(logits, target, LossReduction::Mean)
}

/// [`binary_cross_entropy_with_logits`] with another reduction. With [`Unreduced`], the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// let losses = binary_cross_entropy_with_logits_with(&tensor![200.0, 200.0], &tensor![1.0, 0.0], Unreduced);
/// assert_eq!(losses.to_vec::<f32>()?, [0.0, 200.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// As for [`binary_cross_entropy_with_logits`].
#[track_caller]
pub fn binary_cross_entropy_with_logits_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    logits: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("binary_cross_entropy_with_logits", logits.dims, target.dims.fitted());
    let target = logits.meet("binary_cross_entropy_with_logits", target);
    Tensor::wrap(logits.raw.binary_cross_entropy_with_logits(target, reduction), R::out(logits.dims))
}

/// What every loss against labels checks. `paired` has the scores' axes less the classes, and the labels' own.
#[track_caller]
pub(super) fn check_class_loss<Rest: Dims>(
    op: &'static str,
    wanted: &str,
    scores: &Tensor<Float, impl Dims, impl Device>,
    labels: impl Dims,
    paired: (Rest, Rest),
) -> Result<()> {
    matching::same_axes(op, paired, (scores.dims, labels));
    refuse_probabilities(op, scores.as_dyn(), wanted)
}

/// Such a loss still falls, only badly. The tape knows what made a tensor, so nothing is read to tell.
pub(super) fn refuse_probabilities(op: &'static str, scores: &DynTensor, wanted: &str) -> Result<()> {
    match scores.origin().map(|edge| edge.node.site) {
        Some(site) if site.op == "softmax" => Err(error!(
            Value,
            "it takes {wanted}, but {} are the probabilities from the softmax at {}. Leave that out, or make it a \
             `log_softmax`. If this is meant, pass `probabilities * 1.0`.",
            scores.describe(),
            site.location
        )
        .in_op(op)),
        _ => Ok(()),
    }
}
