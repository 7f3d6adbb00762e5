//! Losses that compare a predicted distribution with what was seen.

use super::loss::{ReducesLoss, refuse_probabilities};
use crate::backend::Device;
use crate::base::{Float, Int, Result};
use crate::raw::{CtcOptions, LikelihoodOptions, LossDomain, LossReduction};
use crate::shape::{BroadcastsTo, Dim, Dims, TargetFits, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{PointsInto, TensorOrNumber};

/// The mean cross-entropy between two tensors of probabilities, of the same shape.
///
/// Each logarithm is at least -100. After a sigmoid, [`binary_cross_entropy_with_logits`](crate::loss::binary_cross_entropy_with_logits)
/// is more exact.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(binary_cross_entropy(&tensor![1.0, 0.0], &tensor![1.0, 1.0])?.item::<f32>()?, 50.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a probability or a target is outside `0..=1`.
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn binary_cross_entropy<D: Dims, T: TargetFits<D>, Dev: Device>(
    probabilities: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
) -> Result<Tensor<Float, (), Dev>> {
    binary_cross_entropy_with(probabilities, target, LossReduction::Mean)
}

/// [`binary_cross_entropy`] with another reduction. With [`Unreduced`](crate::loss::Unreduced), the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// let losses = binary_cross_entropy_with(&tensor![0.5, 1.0], &tensor![0.0, 1.0], Unreduced)?;
/// assert_close!(losses, tensor![0.693147, 0.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`binary_cross_entropy`].
///
/// # Panics
/// As for [`binary_cross_entropy`].
#[track_caller]
pub fn binary_cross_entropy_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    probabilities: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    reduction: R,
) -> Result<Tensor<Float, R::Out<D>, Dev>> {
    matching::same_dims("binary_cross_entropy", probabilities.dims, target.dims.fitted());
    let target = probabilities.try_meet("binary_cross_entropy", target)?;
    Tensor::try_wrap(probabilities.raw.binary_cross_entropy(target, reduction), R::out(probabilities.dims))
}

/// The mean of `target * (target.log() - log_probabilities)`, whose shapes are the same.
///
/// As in PyTorch, that mean is over the classes too. For the Kullback-Leibler divergence itself, averaged over a batch,
/// pass [`LossReduction::BatchMean`] to [`kl_div_with`]. Where the target is zero, so are the loss and its gradients.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(kl_div(&tensor![-3.0, -0.1], &tensor![1.0, 0.0]).item::<f32>()?, 1.5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn kl_div<D: Dims, T: TargetFits<D>, Dev: Device>(
    log_probabilities: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
) -> Tensor<Float, (), Dev> {
    kl_div_with(log_probabilities, target, LossDomain::Linear, LossReduction::Mean)
}

/// [`kl_div`] with a target of logarithms, or another reduction. With [`Unreduced`](crate::loss::Unreduced), the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// let (predicted, target) = (tensor![[-3.0, -0.1], [-0.5, -1.0]], tensor![[1.0, 0.0], [0.0, 1.0]]);
/// assert_eq!(kl_div_with(&predicted, &target, LossDomain::Linear, LossReduction::BatchMean).item::<f32>()?, 2.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// As for [`kl_div`].
#[track_caller]
pub fn kl_div_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    log_probabilities: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    target_domain: LossDomain,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("kl_div", log_probabilities.dims, target.dims.fitted());
    let target = log_probabilities.meet("kl_div", target);
    Tensor::wrap(log_probabilities.raw.kl_div(target, target_domain, reduction), R::out(log_probabilities.dims))
}

/// The mean of minus the log-likelihood of Poisson counts, less what depends on the counts alone.
///
/// `domain` says whether the prediction holds the rates or their logarithms. The shapes are the same.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(poisson_nll_loss(&tensor![0.0, 0.0], &tensor![3.0, 0.0], LossDomain::Log).item::<f32>()?, 1.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If the shapes differ in size, or `eps` is negative.
#[track_caller]
pub fn poisson_nll_loss<D: Dims, T: TargetFits<D>, Dev: Device>(
    prediction: &Tensor<Float, D, Dev>,
    counts: &Tensor<Float, T, Dev>,
    domain: LossDomain,
) -> Tensor<Float, (), Dev> {
    poisson_nll_loss_with(prediction, counts, domain, LikelihoodOptions::new(), LossReduction::Mean)
}

/// [`poisson_nll_loss`] with options, and another reduction. With [`Unreduced`](crate::loss::Unreduced), the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// let full = LikelihoodOptions::new().full();
/// let losses = poisson_nll_loss_with(&tensor![1.0, 2.0], &tensor![0.0, 2.0], LossDomain::Linear, full, Unreduced);
/// assert_close!(losses, tensor![1.0, 1.265512]);
/// ```
///
/// # Panics
/// As for [`poisson_nll_loss`].
#[track_caller]
pub fn poisson_nll_loss_with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
    prediction: &Tensor<Float, D, Dev>,
    counts: &Tensor<Float, T, Dev>,
    domain: LossDomain,
    options: LikelihoodOptions,
    reduction: R,
) -> Tensor<Float, R::Out<D>, Dev> {
    matching::same_dims("poisson_nll_loss", prediction.dims, counts.dims.fitted());
    let counts = prediction.meet("poisson_nll_loss", counts);
    Tensor::wrap(prediction.raw.poisson_nll_loss(counts, domain, options, reduction), R::out(prediction.dims))
}

/// The mean of minus the log-likelihood of `target` under normal distributions, less a constant.
///
/// The target has the shape of the means. The variance is a number, or a tensor that broadcasts to them.
///
/// ```
/// # use dimwise::prelude::*;
/// assert_eq!(gaussian_nll_loss(&tensor![0.0, 1.0], &tensor![2.0, 1.0], 1.0)?.item::<f32>()?, 1.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If a variance or `eps` is negative.
///
/// # Panics
/// If the shapes differ in size.
#[track_caller]
pub fn gaussian_nll_loss<
    D: Dims,
    T: TargetFits<D>,
    Dev: Device,
    V: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
>(
    means: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    variance: V,
) -> Result<Tensor<Float, (), Dev>> {
    gaussian_nll_loss_with(means, target, variance, LikelihoodOptions::new(), LossReduction::Mean)
}

/// [`gaussian_nll_loss`] with options, and another reduction. With [`Unreduced`](crate::loss::Unreduced), the shape stays.
///
/// ```
/// # use dimwise::prelude::*;
/// let full = LikelihoodOptions::new().full();
/// let losses = gaussian_nll_loss_with(&tensor![0.0], &tensor![0.0], &tensor![1.0], full, Unreduced)?;
/// assert_close!(losses, tensor![0.918939]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`gaussian_nll_loss`].
///
/// # Panics
/// As for [`gaussian_nll_loss`].
#[track_caller]
pub fn gaussian_nll_loss_with<
    D: Dims,
    T: TargetFits<D>,
    Dev: Device,
    V: TensorOrNumber<Float, Dev, Dims: BroadcastsTo<D>>,
    R: ReducesLoss,
>(
    means: &Tensor<Float, D, Dev>,
    target: &Tensor<Float, T, Dev>,
    variance: V,
    options: LikelihoodOptions,
    reduction: R,
) -> Result<Tensor<Float, R::Out<D>, Dev>> {
    matching::same_dims("gaussian_nll_loss", means.dims, target.dims.fitted());
    matching::broadcast_to("gaussian_nll_loss", means.dims, variance.operand_dims());
    let (target, variance) =
        (means.try_meet("gaussian_nll_loss", target)?, means.try_meet_value("gaussian_nll_loss", variance)?);
    Tensor::try_wrap(means.raw.gaussian_nll_loss(target, variance, options, reduction), R::out(means.dims))
}

/// The connectionist temporal classification loss: minus the log-likelihood of each item's labels, over all the ways to
/// align them with its frames.
///
/// The batch comes first, as it does in every layer. An item has only the first `frame_counts` of the frames, and the
/// first `label_counts` of the labels. Each loss is divided by its count of labels before the mean is taken.
///
/// ```
/// # use dimwise::prelude::*;
/// // One label in two frames is `1 1`, `0 1` or `1 0`, where 0 is the blank.
/// let log_probabilities = tensor![[[0.5, 0.5], [0.5, 0.5]]].log();
/// let loss = ctc_loss(&log_probabilities, &tensor![[1]], &tensor![2], &tensor![1])?;
/// assert!((loss.item::<f32>()? + 0.75_f32.ln()).abs() < 1e-6);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If the batches differ in size, a count is outside its axis, the blank or a label is not a class, a label is the
/// blank, or the predictions are tracked and come straight from a `softmax`.
#[track_caller]
pub fn ctc_loss<B: Dim, Frame: Dim, C: Dim, I: PointsInto<C>, L: Dim, Dev: Device>(
    log_probabilities: &Tensor<Float, (B, Frame, C), Dev>,
    labels: &Tensor<I, (B, L), Dev>,
    frame_counts: &Tensor<Int, (B,), Dev>,
    label_counts: &Tensor<Int, (B,), Dev>,
) -> Result<Tensor<Float, (), Dev>> {
    ctc_loss_with(log_probabilities, labels, frame_counts, label_counts, CtcOptions::new(), LossReduction::Mean)
}

/// [`ctc_loss`] with options, and another reduction. With [`Unreduced`](crate::loss::Unreduced), there is a loss for each item.
///
/// ```
/// # use dimwise::prelude::*;
/// let (one_frame, options) = (tensor![[[0.5, 0.5]]].log(), CtcOptions::new().zero_infinity());
/// let losses = ctc_loss_with(&one_frame, &tensor![[1, 1]], &tensor![1], &tensor![2], options, Unreduced)?;
/// assert_close!(losses, tensor![0.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`ctc_loss`].
#[track_caller]
pub fn ctc_loss_with<B: Dim, Frame: Dim, C: Dim, I: PointsInto<C>, L: Dim, Dev: Device, R: ReducesLoss>(
    log_probabilities: &Tensor<Float, (B, Frame, C), Dev>,
    labels: &Tensor<I, (B, L), Dev>,
    frame_counts: &Tensor<Int, (B,), Dev>,
    label_counts: &Tensor<Int, (B,), Dev>,
    options: CtcOptions,
    reduction: R,
) -> Result<Tensor<Float, R::Out<(B,)>, Dev>> {
    refuse_probabilities("ctc_loss", log_probabilities.as_dyn(), "log-probabilities")?;
    let losses =
        log_probabilities.raw.ctc_loss(&labels.raw, frame_counts.as_dyn(), label_counts.as_dyn(), options, reduction);
    Tensor::try_wrap(losses, R::out((labels.dims.0,)))
}
