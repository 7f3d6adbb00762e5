//! Losses. The short form of each is the mean, and the form that ends in `_with` takes the options.

use crate::backend::Device;
use crate::base::{Float, Int, Result};
use crate::raw::{ClassLossOptions, LossReduction, Unreduced};
use crate::shape::{Dims, HasAxis, LabelsFit, Selector, TargetFits, matching};
use crate::tensor::Tensor;

/// What becomes of the losses of the elements: a [`LossReduction`], or [`Unreduced`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say how to reduce a loss",
    label = "expected `LossReduction::Mean`, `LossReduction::Sum` or `Unreduced`"
)]
pub trait ReducesLoss: Copy + Into<Option<LossReduction>> {
    /// The result's shape, where the losses have the shape `D`.
    type Out<D: Dims>: Dims;

    #[doc(hidden)]
    fn out<D: Dims>(losses: D) -> Self::Out<D>;
}

impl ReducesLoss for LossReduction {
    type Out<D: Dims> = ();
    fn out<D: Dims>(_: D) {}
}

impl ReducesLoss for Unreduced {
    type Out<D: Dims> = D;
    fn out<D: Dims>(losses: D) -> D {
        losses
    }
}

macro_rules! class_losses {
    ($($(#[$doc:meta])* $name:ident($scores:ident), $(#[$with_doc:meta])* $with:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// # Errors
        /// If a label is not a class. The label -100 is ignored, as in PyTorch.
        ///
        /// # Panics
        /// If an axis of the labels has another size in the predictions.
        #[track_caller]
        pub fn $name<D: HasAxis<S::Key, At>, L: LabelsFit<D::Without>, S: Selector, At, Dev: Device>(
            $scores: &Tensor<Float, D, Dev>,
            labels: &Tensor<Int, L, Dev>,
            class: S,
        ) -> Result<Tensor<Float, (), Dev>> {
            $with($scores, labels, class, ClassLossOptions::new())
        }

        #[doc = concat!("[`", stringify!($name), "`] with another reduction, another ignored label, or label smoothing.")]
        ///
        /// [`Unreduced`], the result has the labels' shape.
        ///
        $(#[$with_doc])*
        ///
        /// # Errors
        /// If a label is neither a class nor ignored, or the smoothing is outside `0..=1`.
        ///
        /// # Panics
        /// If an axis of the labels has another size in the predictions.
        #[track_caller]
        pub fn $with<D: HasAxis<S::Key, At>, L: LabelsFit<D::Without>, S: Selector, At, Dev: Device, R: ReducesLoss>(
            $scores: &Tensor<Float, D, Dev>,
            labels: &Tensor<Int, L, Dev>,
            _class: S,
            options: ClassLossOptions<R>,
        ) -> Result<Tensor<Float, R::Out<L>, Dev>> {
            let paired = ($scores.dims.without(), labels.dims.fitted());
            matching::same_axes(stringify!($name), paired, ($scores.dims, labels.dims));
            Tensor::try_wrap($scores.raw.$name(&labels.raw, D::POSITION as isize, options), R::out(labels.dims))
        }
    )*};
}

class_losses! {
    /// The mean cross-entropy between `softmax(logits)` along the axis `class`, and the labels.
    ///
    /// The labels have the logits' shape without that axis, which may be anywhere.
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
    cross_entropy(logits),
    /// ```
    /// # use dimwise::prelude::*;
    /// let options = ClassLossOptions::new().ignore_index(0).reduction(Unreduced);
    /// let losses = cross_entropy_with(&tensor![[0.0, 0.0], [200.0, 0.0]], &tensor![0, 1], Last, options)?;
    /// assert_eq!(losses.to_vec::<f32>()?, [0.0, 200.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    cross_entropy_with;

    /// The mean of minus the log-probability that each label picks from the axis `class`.
    ///
    /// The labels have the shape of the log-probabilities without that axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let log_probabilities = tensor![[-0.5, -1.0], [-2.0, -0.125]];
    /// assert_eq!(nll_loss(&log_probabilities, &tensor![1, 0], Last)?.item::<f32>()?, 1.5);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    nll_loss(log_probabilities),
    /// ```
    /// # use dimwise::prelude::*;
    /// let total = ClassLossOptions::new().reduction(LossReduction::Sum);
    /// assert_eq!(nll_loss_with(&tensor![[-0.5, -1.0], [-2.0, -0.125]], &tensor![1, 0], Last, total)?.item::<f32>()?, 3.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    nll_loss_with;
}

macro_rules! pointwise_losses {
    ($($(#[$doc:meta])* $name:ident($scores:ident $(, $setting:ident)?), $with:ident: $example:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        #[doc = concat!("If the shapes differ in size", $(", or `", stringify!($setting), "` is not positive",)? ".")]
        #[track_caller]
        pub fn $name<D: Dims, T: TargetFits<D>, Dev: Device>(
            $scores: &Tensor<Float, D, Dev>,
            target: &Tensor<Float, T, Dev>,
            $($setting: f64,)?
        ) -> Tensor<Float, (), Dev> {
            $with($scores, target, $($setting,)? LossReduction::Mean)
        }

        #[doc = concat!("[`", stringify!($name), "`] with another reduction. [`Unreduced`], the shape stays.")]
        ///
        /// ```
        /// # use dimwise::prelude::*;
        #[doc = $example]
        /// # Ok::<(), dimwise::Error>(())
        /// ```
        ///
        /// # Panics
        #[doc = concat!("As for [`", stringify!($name), "`].")]
        #[track_caller]
        pub fn $with<D: Dims, T: TargetFits<D>, Dev: Device, R: ReducesLoss>(
            $scores: &Tensor<Float, D, Dev>,
            target: &Tensor<Float, T, Dev>,
            $($setting: f64,)?
            reduction: R,
        ) -> Tensor<Float, R::Out<D>, Dev> {
            matching::same_dims(stringify!($name), $scores.dims, target.dims.fitted());
            Tensor::wrap($scores.raw.$name(&target.raw, $($setting,)? reduction), R::out($scores.dims))
        }
    )*};
}

pointwise_losses! {
    /// The mean squared error between two tensors of the same shape.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(mse_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0]).item::<f32>()?, 5.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    mse_loss(prediction), mse_loss_with:
    "assert_eq!(mse_loss_with(&tensor![1.0, 5.0], &tensor![2.0, 2.0], Unreduced).to_vec::<f32>()?, [1.0, 9.0]);";

    /// The mean absolute error between two tensors of the same shape.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(l1_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0]).item::<f32>()?, 2.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    l1_loss(prediction), l1_loss_with:
    "assert_eq!(l1_loss_with(&tensor![1.0, 5.0], &tensor![2.0, 2.0], LossReduction::Sum).item::<f32>()?, 4.0);";

    /// The mean of half the squared error up to `delta`, and of a straight line beyond. The shapes are the same.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(huber_loss(&tensor![1.0, 5.0], &tensor![2.0, 2.0], 1.0).item::<f32>()?, 1.5);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[doc(alias = "smooth_l1_loss")]
    huber_loss(prediction, delta), huber_loss_with:
    "assert_eq!(huber_loss_with(&tensor![1.0, 5.0], &tensor![2.0, 2.0], 1.0, Unreduced).to_vec::<f32>()?, [0.5, 2.5]);";

    /// The mean cross-entropy between `sigmoid(logits)` and probabilities of the same shape. It never overflows.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let loss = binary_cross_entropy_with_logits(&tensor![200.0, 200.0], &tensor![1.0, 0.0]);
    /// assert_eq!(loss.item::<f32>()?, 100.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    binary_cross_entropy_with_logits(logits), binary_cross_entropy_with_logits_with:
    "let losses = binary_cross_entropy_with_logits_with(&tensor![200.0, 200.0], &tensor![1.0, 0.0], Unreduced);
assert_eq!(losses.to_vec::<f32>()?, [0.0, 200.0]);";
}
