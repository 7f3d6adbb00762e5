//! Losses that ask one score to beat another by a margin.

use super::loss::ReducesLoss;
use crate::backend::Device;
use crate::base::{Float, Result};
use crate::raw::{LossReduction, TripletOptions};
use crate::shape::{After, Along, BroadcastsTo, ClassTargetFits, Dims, HasAxis, Selector, TargetFits, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{PointsInto, TensorOrNumber};
use std::cell::OnceCell;

/// The mean of `log(1 + exp(-target * scores))`, for targets of 1 or -1. The shapes are the same.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(soft_margin_loss(&tensor![200.0, 200.0], &tensor![1.0, -1.0]).item::<f32>()?, 100.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn soft_margin_loss<D: Dims, T: TargetFits<D>, Dev: Device>(
    scores: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
) -> Tensor<Float, (), Dev> {
    soft_margin_loss_with(scores, target, LossReduction::Mean)
}

/// [`soft_margin_loss`] with another reduction. With [`Unreduced`](crate::loss::Unreduced), the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_close!(soft_margin_loss_with(&tensor![0.0], &tensor![1.0], Unreduced), tensor![0.693147]);
/// ```
///
/// # Panics
/// As for [`soft_margin_loss`].
#[track_caller]
pub fn soft_margin_loss_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    scores: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("soft_margin_loss", scores.dims, target.dims.fitted());
    Tensor::wrap(scores.raw.soft_margin_loss(scores.meet("soft_margin_loss", target), reduction), R::out(scores.dims))
}

/// The mean of each distance whose target is 1, and of what each whose target is -1 lacks of `margin`.
///
/// The shapes are the same.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(hinge_embedding_loss(&tensor![0.25, 0.25], &tensor![1.0, -1.0], 2.0).item::<f32>()?, 1.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn hinge_embedding_loss<D: Dims, T: TargetFits<D>, Dev: Device>(
    distances: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    margin: f64,
) -> Tensor<Float, (), Dev> {
    hinge_embedding_loss_with(distances, target, margin, LossReduction::Mean)
}

/// [`hinge_embedding_loss`] with another reduction. With [`Unreduced`](crate::loss::Unreduced), the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// let losses = hinge_embedding_loss_with(&tensor![3.0, 3.0], &tensor![1.0, -1.0], 2.0, Unreduced);
/// assert_close!(losses, tensor![3.0, 0.0]);
/// ```
///
/// # Panics
/// As for [`hinge_embedding_loss`].
#[track_caller]
pub fn hinge_embedding_loss_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    distances: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    margin: f64,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("hinge_embedding_loss", distances.dims, target.dims.fitted());
    let target = distances.meet("hinge_embedding_loss", target);
    Tensor::wrap(distances.raw.hinge_embedding_loss(target, margin, reduction), R::out(distances.dims))
}

/// The mean of what `first` lacks of beating `second` by `margin`, or the other way round where the target is -1.
///
/// The shapes are the same.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(margin_ranking_loss(&tensor![1.0], &tensor![3.0], &tensor![1.0], 0.5).item::<f32>()?, 2.5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn margin_ranking_loss<D: Dims, T: TargetFits<D>, Dev: Device>(
    first: &Tensor<Float, D, Dev>,
    second: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    margin: f64,
) -> Tensor<Float, (), Dev> {
    margin_ranking_loss_with(first, second, target, margin, LossReduction::Mean)
}

/// [`margin_ranking_loss`] with another reduction. With [`Unreduced`](crate::loss::Unreduced), the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// let losses = margin_ranking_loss_with(&tensor![1.0, 1.0], &tensor![3.0, 3.0], &tensor![1.0, -1.0], 0.0, Unreduced);
/// assert_close!(losses, tensor![2.0, 0.0]);
/// ```
///
/// # Panics
/// As for [`margin_ranking_loss`].
#[track_caller]
pub fn margin_ranking_loss_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    first: &Tensor<Float, D, Dev>,
    second: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    margin: f64,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("margin_ranking_loss", first.dims, second.dims);
    matching::same_dims("margin_ranking_loss", first.dims, target.dims.fitted());
    let (second, target) = (first.meet("margin_ranking_loss", second), first.meet("margin_ranking_loss", target));
    Tensor::wrap(first.raw.margin_ranking_loss(second, target, margin, reduction), R::out(first.dims))
}

/// The mean of one less the cosine between two vectors whose target is 1, and of its excess over `margin` where
/// that is -1.
///
/// The vectors lie along the axis `feature`, and the target has their shape without it.
///
/// ```
/// # use dimwise::prelude::*;
/// let (first, second) = (tensor![[1.0, 0.0], [1.0, 0.0]], tensor![[0.0, 1.0], [0.0, 1.0]]);
/// assert_eq!(cosine_embedding_loss(&first, &second, &tensor![1.0, -1.0], Last, 0.0).item::<f32>()?, 0.5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn cosine_embedding_loss<D: HasAxis<S::Key, At>, T: TargetFits<D::Without>, S: Selector, At, Dev: Device>(
    first: &Tensor<Float, D, Dev>,
    second: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    feature: S,
    margin: f64,
) -> Tensor<Float, (), Dev> {
    cosine_embedding_loss_with(first, second, target, feature, margin, LossReduction::Mean)
}

/// [`cosine_embedding_loss`] with another reduction. With [`Unreduced`](crate::loss::Unreduced), the result has the target's shape.
///
/// ```
/// # use dimwise::prelude::*;
/// let (first, second) = (tensor![[1.0, 0.0]], tensor![[3.0, 4.0]]);
/// assert_close!(cosine_embedding_loss_with(&first, &second, &tensor![-1.0], Last, 0.5, Unreduced), tensor![0.1]);
/// ```
///
/// # Panics
/// As for [`cosine_embedding_loss`].
#[track_caller]
pub fn cosine_embedding_loss_with<
    D: HasAxis<S::Key, At>,
    T: TargetFits<D::Without>,
    S: Selector,
    At,
    Dev: Device,
    R: ReducesLoss,
>(
    first: &Tensor<Float, D, Dev>,
    second: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    _feature: S,
    margin: f64,
    reduction: R,
) -> Tensor<Float, R::Out<T>, Dev> {
    matching::same_dims("cosine_embedding_loss", first.dims, second.dims);
    matching::same_axes(
        "cosine_embedding_loss",
        (first.dims.without(), target.dims.fitted()),
        (first.dims, target.dims),
    );
    let (dims, second, target) =
        (target.dims, first.meet("cosine_embedding_loss", second), first.meet("cosine_embedding_loss", target));
    Tensor::wrap(first.raw.cosine_embedding_loss(second, target, D::POSITION as isize, margin, reduction), R::out(dims))
}

/// The mean of what each negative lacks of being 1 further from its anchor than the positive is.
///
/// The three have one shape, and their vectors lie along the axis `feature`.
///
/// ```
/// # use dimwise::prelude::*;
/// let (anchor, positive, negative) = (tensor![[0.0, 0.0]], tensor![[3.0, 4.0]], tensor![[0.0, 2.0]]);
/// assert!((triplet_margin_loss(&anchor, &positive, &negative, Last).item::<f32>()? - 4.0).abs() < 1e-5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size, or the margin is not positive.
#[track_caller]
pub fn triplet_margin_loss<D: HasAxis<S::Key, At>, S: Selector, At, Dev: Device>(
    anchor: &Tensor<Float, D, Dev>,
    positive: &Tensor<Float, D, Dev>,
    negative: &Tensor<Float, D, Dev>,
    feature: S,
) -> Tensor<Float, (), Dev> {
    triplet_margin_loss_with(anchor, positive, negative, feature, TripletOptions::new(), LossReduction::Mean)
}

/// [`triplet_margin_loss`] with options, and another reduction. With [`Unreduced`](crate::loss::Unreduced), only `feature` is dropped.
///
/// ```
/// # use dimwise::prelude::*;
/// let (anchor, positive, negative) = (tensor![[0.0, 0.0]], tensor![[3.0, 4.0]], tensor![[0.0, 2.0]]);
/// let options = TripletOptions::new().margin(0.5).order(1.0);
/// assert_close!(triplet_margin_loss_with(&anchor, &positive, &negative, Last, options, Unreduced), tensor![5.5]);
/// ```
///
/// # Panics
/// As for [`triplet_margin_loss`].
#[track_caller]
pub fn triplet_margin_loss_with<D: HasAxis<S::Key, At>, S: Selector, At, Dev: Device, R: ReducesLoss>(
    anchor: &Tensor<Float, D, Dev>,
    positive: &Tensor<Float, D, Dev>,
    negative: &Tensor<Float, D, Dev>,
    _feature: S,
    options: TripletOptions,
    reduction: R,
) -> Tensor<Float, R::Out<D::Without>, Dev> {
    matching::same_dims("triplet_margin_loss", anchor.dims, positive.dims);
    matching::same_dims("triplet_margin_loss", anchor.dims, negative.dims);
    let (positive, negative) =
        (anchor.meet("triplet_margin_loss", positive), anchor.meet("triplet_margin_loss", negative));
    let losses = anchor.raw.triplet_margin_loss(positive, negative, D::POSITION as isize, options, reduction);
    Tensor::wrap(losses, R::out(anchor.dims.without()))
}

/// [`triplet_margin_loss_with`], by a `distance` of your own. With [`Unreduced`](crate::loss::Unreduced), the result has the distances' shape.
///
/// ```
/// # use dimwise::prelude::*;
/// let (anchor, positive, negative) = (tensor![[0.0, 0.0]], tensor![[3.0, 4.0]], tensor![[0.0, 2.0]]);
/// type Points = Tensor<Float, (Const<1>, Const<2>)>;
/// let squared = |a: &Points, b: &Points| (a - b).square().sum(Last);
/// let options = TripletOptions::new();
/// let losses = triplet_margin_with_distance_loss(&anchor, &positive, &negative, squared, options, Unreduced);
/// assert_close!(losses, tensor![22.0]);
/// ```
///
/// # Panics
/// If the distances differ in size, or the margin is not positive.
#[track_caller]
pub fn triplet_margin_with_distance_loss<D: Dims, Out: Dims, Dev: Device, R: ReducesLoss>(
    anchor: &Tensor<Float, D, Dev>,
    positive: &Tensor<Float, D, Dev>,
    negative: &Tensor<Float, D, Dev>,
    distance: impl Fn(&Tensor<Float, D, Dev>, &Tensor<Float, D, Dev>) -> Tensor<Float, Out, Dev>,
    options: TripletOptions,
    reduction: R,
) -> Tensor<Float, R::Out<Out>, Dev> {
    let dims = OnceCell::new();
    let measure = |a: &_, b: &_| {
        let distances = distance(a, b);
        dims.get_or_init(|| distances.dims);
        Ok(distances.raw)
    };
    let losses =
        options.loss("triplet_margin_with_distance_loss", [anchor, positive, negative], &measure, reduction.into());
    Tensor::wrap_with(losses, |_| R::out(*dims.get().expect("a distance has been measured")))
}

/// The mean of what each label's score lacks of beating every other class by `margin`.
///
/// The labels have the scores' shape without the axis `class`, and they [point into](PointsInto) it.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(multi_margin_loss(&tensor![[1.0, 2.0]], &tensor![0], Last, 1.0)?.item::<f32>()?, 1.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a label is not a class, the power is not 1 or 2, or the weights differ from the classes in number.
///
/// # Panics
/// If an axis of the labels has another size in the predictions.
#[track_caller]
pub fn multi_margin_loss<
    D: HasAxis<S::Key, At>,
    I: PointsInto<D::Axis>,
    L: ClassTargetFits<After<I::Checked, D::Without>>,
    S: Selector,
    At,
    Dev: Device,
>(
    scores: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    class: S,
    margin: f64,
) -> Result<Tensor<Float, (), Dev>> {
    multi_margin_loss_with(scores, labels, class, margin, 1, None, LossReduction::Mean)
}

/// [`multi_margin_loss`] with each shortfall to the `power` 1 or 2, a weight for each class, and another reduction.
///
/// With [`Unreduced`](crate::loss::Unreduced), the result has the labels' shape.
///
/// ```
/// # use dimwise::prelude::*;
/// let losses = multi_margin_loss_with(&tensor![[1.0, 2.0]], &tensor![0], Last, 1.0, 2, None, Unreduced)?;
/// assert_close!(losses, tensor![2.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`multi_margin_loss`].
///
/// # Panics
/// As for [`multi_margin_loss`].
#[track_caller]
pub fn multi_margin_loss_with<
    D: HasAxis<S::Key, At>,
    I: PointsInto<D::Axis>,
    L: ClassTargetFits<After<I::Checked, D::Without>>,
    S: Selector,
    At,
    Dev: Device,
    R: ReducesLoss,
>(
    scores: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    _class: S,
    margin: f64,
    power: u32,
    weights: Option<&Tensor<Float, (D::Axis,), Dev>>,
    reduction: R,
) -> Result<Tensor<Float, R::Out<L>, Dev>> {
    matching::same_axes("multi_margin_loss", (scores.dims.without(), labels.dims.fitted()), (scores.dims, labels.dims));
    let weights = weights.map(|weights| scores.try_meet("multi_margin_loss", weights)).transpose()?;
    let losses = scores.raw.multi_margin_loss(&labels.raw, D::POSITION as isize, margin, power, weights, reduction);
    Tensor::try_wrap(losses, R::out(labels.dims))
}

/// The mean of what the score of each listed label lacks of beating every class that is not listed by 1.
///
/// The labels have the scores' shape. Along the axis `class` they list an item's classes, up to the first -1.
///
/// ```
/// # use dimwise::prelude::*;
/// let (scores, labels) = (tensor![[3.0, 2.0, 1.0, 0.0]], tensor![[0, 2, -1, 0]]);
/// assert_eq!(multilabel_margin_loss(&scores, &labels, Last)?.item::<f32>()?, 0.5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a listed label is not a class.
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn multilabel_margin_loss<
    D: HasAxis<S::Key, At>,
    I: PointsInto<D::Axis>,
    L: TargetFits<D>,
    S: Selector + Along,
    At,
    Dev: Device,
>(
    scores: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    class: S,
) -> Result<Tensor<Float, (), Dev>> {
    multilabel_margin_loss_with(scores, labels, class, LossReduction::Mean)
}

/// [`multilabel_margin_loss`] with another reduction. With [`Unreduced`](crate::loss::Unreduced), only `class` is dropped.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_close!(multilabel_margin_loss_with(&tensor![[1.0, 2.0]], &tensor![[0, -1]], Last, Unreduced)?, tensor![1.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`multilabel_margin_loss`].
///
/// # Panics
/// As for [`multilabel_margin_loss`].
#[track_caller]
pub fn multilabel_margin_loss_with<
    D: HasAxis<S::Key, At>,
    I: PointsInto<D::Axis>,
    L: TargetFits<D>,
    S: Selector + Along,
    At,
    Dev: Device,
    R: ReducesLoss,
>(
    scores: &Tensor<Float, D, Dev>,
    labels: &Tensor<I, L, Dev>,
    _class: S,
    reduction: R,
) -> Result<Tensor<Float, R::Out<D::Without>, Dev>> {
    matching::same_dims("multilabel_margin_loss", scores.dims, labels.dims.fitted());
    let losses = scores.raw.multilabel_margin_loss(&labels.raw, D::POSITION as isize, reduction);
    Tensor::try_wrap(losses, R::out(scores.dims.without()))
}

/// The mean binary cross-entropy of logits against a target from 0 to 1 for each class. The shapes are the same.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(multilabel_soft_margin_loss(&tensor![[200.0, 200.0]], &tensor![[1.0, 0.0]], Last).item::<f32>()?, 100.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn multilabel_soft_margin_loss<D: HasAxis<S::Key, At>, T: TargetFits<D>, S: Selector, At, Dev: Device>(
    logits: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    class: S,
) -> Tensor<Float, (), Dev> {
    multilabel_soft_margin_loss_with(logits, target, class, 1.0, LossReduction::Mean)
}

/// [`multilabel_soft_margin_loss`] with weights that broadcast to the logits, and another reduction.
///
/// With [`Unreduced`](crate::loss::Unreduced), the mean is only over `class`.
///
/// ```
/// # use dimwise::prelude::*;
/// let (logits, target) = (tensor![[200.0, 200.0]], tensor![[1.0, 0.0]]);
/// assert_close!(multilabel_soft_margin_loss_with(&logits, &target, Last, &tensor![1.0, 0.5], Unreduced), tensor![50.0]);
/// ```
///
/// # Panics
/// As for [`multilabel_soft_margin_loss`].
#[track_caller]
pub fn multilabel_soft_margin_loss_with<
    D: HasAxis<S::Key, At>,
    T: TargetFits<D>,
    S: Selector,
    At,
    Dev: Device,
    V: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
    R: ReducesLoss,
>(
    logits: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    _class: S,
    weights: V,
    reduction: R,
) -> Tensor<Float, R::Out<D::Without>, Dev> {
    matching::same_dims("multilabel_soft_margin_loss", logits.dims, target.dims.fitted());
    matching::broadcast_to("multilabel_soft_margin_loss", logits.dims, weights.operand_dims());
    let (target, weights) =
        (logits.meet("multilabel_soft_margin_loss", target), logits.meet_value("multilabel_soft_margin_loss", weights));
    let losses = logits.raw.multilabel_soft_margin_loss(target, D::POSITION as isize, weights, reduction);
    Tensor::wrap(losses, R::out(logits.dims.without()))
}
