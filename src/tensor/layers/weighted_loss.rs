//! Losses with a weight for each class or for each element.

use super::loss::{ReducesLoss, check_class_loss};
use crate::backend::Device;
use crate::base::{Float, Result};
use crate::raw::ClassLossOptions;
use crate::shape::{After, Along, BroadcastsTo, ClassTargetFits, Dim, Dims, EndsWith, HasAxis, Selector};
use crate::shape::{TargetFits, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{PointsInto, TensorOrNumber};

/// [`cross_entropy_with`](crate::loss::cross_entropy_with), where each loss is multiplied by the weight of its label.
///
/// The mean is over the sum of those weights.
///
/// ```
/// # use dimwise::prelude::*;
/// let (logits, labels) = (tensor![[0.0, 200.0], [0.0, 200.0]], tensor![0, 1]);
/// let loss = weighted_cross_entropy(&logits, &labels, Last, &tensor![3.0, 1.0], ClassLossOptions::new())?;
/// assert_eq!(loss.item::<f32>()?, 150.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for that, and if the weights differ from the classes in number.
///
/// # Panics
/// If an axis of the labels has another size in the predictions.
#[track_caller]
pub fn weighted_cross_entropy<
    D: HasAxis<S::Key, At>,
    I: PointsInto<D::Axis>,
    L: ClassTargetFits<After<I::Checked, D::Without>>,
    S: Selector,
    At,
    Dev: Device,
    R: ReducesLoss,
>(
    logits: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    _class: S,
    weights: &Tensor<Float, (D::Axis,), Dev>,
    options: ClassLossOptions<R>,
) -> Result<Tensor<Float, R::Out<L>, Dev>> {
    let paired = (logits.dims.without(), labels.dims.fitted());
    check_class_loss("weighted_cross_entropy", "logits", logits, labels.dims, paired)?;
    let weights = logits.try_meet("weighted_cross_entropy", weights)?;
    Tensor::try_wrap(
        logits.raw.weighted_cross_entropy(&labels.raw, D::POSITION as isize, weights, options),
        R::out(labels.dims),
    )
}

/// [`nll_loss_with`](crate::loss::nll_loss_with), where each loss is multiplied by the weight of its label.
///
/// The mean is over the sum of those weights.
///
/// ```
/// # use dimwise::prelude::*;
/// let (log_probabilities, labels) = (tensor![[-200.0, 0.0], [-200.0, 0.0]], tensor![0, 1]);
/// let loss = weighted_nll_loss(&log_probabilities, &labels, Last, &tensor![3.0, 1.0], ClassLossOptions::new())?;
/// assert_eq!(loss.item::<f32>()?, 150.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for that, and if the weights differ from the classes in number.
///
/// # Panics
/// If an axis of the labels has another size in the predictions.
#[track_caller]
pub fn weighted_nll_loss<
    D: HasAxis<S::Key, At>,
    I: PointsInto<D::Axis>,
    L: ClassTargetFits<After<I::Checked, D::Without>>,
    S: Selector,
    At,
    Dev: Device,
    R: ReducesLoss,
>(
    log_probabilities: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    _class: S,
    weights: &Tensor<Float, (D::Axis,), Dev>,
    options: ClassLossOptions<R>,
) -> Result<Tensor<Float, R::Out<L>, Dev>> {
    let paired = (log_probabilities.dims.without(), labels.dims.fitted());
    check_class_loss("weighted_nll_loss", "log-probabilities", log_probabilities, labels.dims, paired)?;
    let weights = log_probabilities.try_meet("weighted_nll_loss", weights)?;
    Tensor::try_wrap(
        log_probabilities.raw.weighted_nll_loss(&labels.raw, D::POSITION as isize, weights, options),
        R::out(labels.dims),
    )
}

/// [`soft_cross_entropy_with`](crate::loss::soft_cross_entropy_with), where each class's term is multiplied by its weight.
///
/// As in PyTorch, the mean is over the number of items.
///
/// ```
/// # use dimwise::prelude::*;
/// let (logits, target) = (tensor![[0.0, 200.0]], tensor![[0.25, 0.75]]);
/// assert_close!(weighted_soft_cross_entropy(&logits, &target, Last, &tensor![3.0, 1.0], Unreduced), tensor![150.0]);
/// ```
///
/// # Panics
/// If the shapes differ in size, or the weights differ from the classes in number.
#[track_caller]
pub fn weighted_soft_cross_entropy<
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
    weights: &Tensor<Float, (D::Axis,), Dev>,
    reduction: R,
) -> Tensor<Float, R::Out<D::Without>, Dev> {
    matching::same_dims("weighted_soft_cross_entropy", logits.dims, target.dims.fitted());
    let (target, weights) =
        (logits.meet("weighted_soft_cross_entropy", target), logits.meet("weighted_soft_cross_entropy", weights));
    let losses = logits.raw.weighted_soft_cross_entropy(target, D::POSITION as isize, weights, reduction);
    Tensor::wrap(losses, R::out(logits.dims.without()))
}

/// The mean [`cross_entropy`](crate::loss::cross_entropy) of the logits `features.linear(weight, bias)`.
///
/// The labels have the features' shape without the last axis. All the logits are made at once.
///
/// ```
/// # use dimwise::prelude::*;
/// let (features, weight) = (tensor![[1.0, 2.0]], tensor![[0.0, 0.0], [100.0, 50.0]]);
/// assert_eq!(linear_cross_entropy(&features, &weight, None, &tensor![0])?.item::<f32>()?, 200.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a label is not a class or -100, or two axes that are matched differ in size.
#[track_caller]
pub fn linear_cross_entropy<
    D: EndsWith<In>,
    C: Dim,
    In: Dim,
    I: PointsInto<C>,
    L: ClassTargetFits<After<I::Checked, D::Lead>>,
    Dev: Device,
>(
    features: &Tensor<Float, D, Dev>,
    weight: &Tensor<Float, (C, In), Dev>,
    bias: Option<&Tensor<Float, (C,), Dev>>,
    labels: &Tensor<I, L, Dev>,
) -> Result<Tensor<Float, (), Dev>> {
    linear_cross_entropy_with(features, weight, bias, labels, None, ClassLossOptions::new())
}

/// [`linear_cross_entropy`] with a weight for each class, and options. With [`Unreduced`](crate::loss::Unreduced), the result has the labels' shape.
///
/// ```
/// # use dimwise::prelude::*;
/// let (features, weight) = (tensor![[1.0, 2.0]], tensor![[0.0, 0.0], [100.0, 50.0]]);
/// let options = ClassLossOptions::new().reduction(Unreduced);
/// let losses = linear_cross_entropy_with(&features, &weight, None, &tensor![0], Some(&tensor![0.5, 1.0]), options)?;
/// assert_close!(losses, tensor![100.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`linear_cross_entropy`], and if the smoothing is outside `0..=1`.
#[track_caller]
pub fn linear_cross_entropy_with<
    D: EndsWith<In>,
    C: Dim,
    In: Dim,
    I: PointsInto<C>,
    L: ClassTargetFits<After<I::Checked, D::Lead>>,
    Dev: Device,
    R: ReducesLoss,
>(
    features: &Tensor<Float, D, Dev>,
    weight: &Tensor<Float, (C, In), Dev>,
    bias: Option<&Tensor<Float, (C,), Dev>>,
    labels: &Tensor<I, L, Dev>,
    class_weights: Option<&Tensor<Float, (C,), Dev>>,
    options: ClassLossOptions<R>,
) -> Result<Tensor<Float, R::Out<L>, Dev>> {
    let met = |vector| features.try_meet("linear_cross_entropy", vector);
    let (bias, class_weights) = (bias.map(met).transpose()?, class_weights.map(met).transpose()?);
    let weight = features.try_meet("linear_cross_entropy", weight)?;
    let losses = features.raw.linear_cross_entropy(weight, bias, &labels.raw, class_weights, options);
    Tensor::try_wrap(losses, R::out(labels.dims))
}

/// [`mse_loss_with`](crate::loss::mse_loss_with), with `weights` that broadcast to the prediction.
///
/// As in PyTorch, the mean is over the sum of the weights.
///
/// ```
/// # use dimwise::prelude::*;
/// let loss = weighted_mse_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0], &tensor![3.0, 1.0], LossReduction::Mean);
/// assert_eq!(loss.item::<f32>()?, 3.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn weighted_mse_loss<
    D: Dims,
    T: TargetFits<D>,
    Dev: Device,
    V: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
    R: ReducesLoss,
>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    weights: V,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("weighted_mse_loss", prediction.dims, target.dims.fitted());
    matching::broadcast_to("weighted_mse_loss", prediction.dims, weights.operand_dims());
    let (target, weights) =
        (prediction.meet("weighted_mse_loss", target), prediction.meet_value("weighted_mse_loss", weights));
    Tensor::wrap(prediction.raw.weighted_mse_loss(target, weights, reduction), R::out(prediction.dims))
}

/// [`l1_loss_with`](crate::loss::l1_loss_with), with `weights` that broadcast to the prediction.
///
/// As in PyTorch, the mean is over the sum of the weights.
///
/// ```
/// # use dimwise::prelude::*;
/// let loss = weighted_l1_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0], &tensor![3.0, 1.0], LossReduction::Mean);
/// assert_eq!(loss.item::<f32>()?, 1.5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn weighted_l1_loss<
    D: Dims,
    T: TargetFits<D>,
    Dev: Device,
    V: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
    R: ReducesLoss,
>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    weights: V,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("weighted_l1_loss", prediction.dims, target.dims.fitted());
    matching::broadcast_to("weighted_l1_loss", prediction.dims, weights.operand_dims());
    let (target, weights) =
        (prediction.meet("weighted_l1_loss", target), prediction.meet_value("weighted_l1_loss", weights));
    Tensor::wrap(prediction.raw.weighted_l1_loss(target, weights, reduction), R::out(prediction.dims))
}

/// [`huber_loss_with`](crate::loss::huber_loss_with), with `weights` that broadcast to the prediction.
///
/// As in PyTorch, the mean is over the number of elements.
///
/// ```
/// # use dimwise::prelude::*;
/// let loss = weighted_huber_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0], 1.0, &tensor![3.0, 1.0], LossReduction::Mean);
/// assert_eq!(loss.item::<f32>()?, 2.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size, or `delta` is not positive.
#[track_caller]
pub fn weighted_huber_loss<
    D: Dims,
    T: TargetFits<D>,
    Dev: Device,
    V: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
    R: ReducesLoss,
>(
    prediction: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    delta: f64,
    weights: V,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("weighted_huber_loss", prediction.dims, target.dims.fitted());
    matching::broadcast_to("weighted_huber_loss", prediction.dims, weights.operand_dims());
    let (target, weights) =
        (prediction.meet("weighted_huber_loss", target), prediction.meet_value("weighted_huber_loss", weights));
    Tensor::wrap(prediction.raw.weighted_huber_loss(target, delta, weights, reduction), R::out(prediction.dims))
}

/// [`binary_cross_entropy_with`](crate::loss::binary_cross_entropy_with), with `weights` that broadcast to the prediction.
///
/// As in PyTorch, the mean is over the number of elements.
///
/// ```
/// # use dimwise::prelude::*;
/// let losses = weighted_binary_cross_entropy(&tensor![0.0, 0.0], &tensor![1.0, 1.0], &tensor![0.5, 2.0], Unreduced)?;
/// assert_close!(losses, tensor![50.0, 200.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a probability or a target is outside `0..=1`.
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn weighted_binary_cross_entropy<
    D: Dims,
    T: TargetFits<D>,
    Dev: Device,
    V: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
    R: ReducesLoss,
>(
    probabilities: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    weights: V,
    reduction: R,
) -> Result<Tensor<Float, R::Out<D>, Dev>> {
    matching::same_dims("weighted_binary_cross_entropy", probabilities.dims, target.dims.fitted());
    matching::broadcast_to("weighted_binary_cross_entropy", probabilities.dims, weights.operand_dims());
    let target = probabilities.try_meet("weighted_binary_cross_entropy", target)?;
    let weights = probabilities.try_meet_value("weighted_binary_cross_entropy", weights)?;
    Tensor::try_wrap(
        probabilities.raw.weighted_binary_cross_entropy(target, weights, reduction),
        R::out(probabilities.dims),
    )
}

/// [`binary_cross_entropy_with_logits_with`](crate::loss::binary_cross_entropy_with_logits_with), with weights.
///
/// `weights` multiplies each loss, and `positive_weights` only the term for a target of 1. Each is a number, or
/// a tensor that broadcasts to the logits. As in PyTorch, the mean is over the number of elements.
///
/// ```
/// # use dimwise::prelude::*;
/// let (logits, target) = (tensor![-100.0, 100.0], tensor![1.0, 0.0]);
/// let losses = weighted_binary_cross_entropy_with_logits(&logits, &target, 1.0, 3.0, Unreduced);
/// assert_close!(losses, tensor![300.0, 100.0]);
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
#[doc(alias = "pos_weight")]
pub fn weighted_binary_cross_entropy_with_logits<
    D: Dims,
    T: TargetFits<D>,
    Dev: Device,
    V: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
    P: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
    R: ReducesLoss,
>(
    logits: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    weights: V,
    positive_weights: P,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    let name = "weighted_binary_cross_entropy_with_logits";
    matching::same_dims(name, logits.dims, target.dims.fitted());
    matching::broadcast_to(name, logits.dims, weights.operand_dims());
    matching::broadcast_to(name, logits.dims, positive_weights.operand_dims());
    let (weights, positive_weights) = (logits.meet_value(name, weights), logits.meet_value(name, positive_weights));
    let target = logits.meet(name, target);
    let losses = logits.raw.weighted_binary_cross_entropy_with_logits(target, weights, positive_weights, reduction);
    Tensor::wrap(losses, R::out(logits.dims))
}
