//! Losses. Each is computed and totalled in at least f32, and rounded once.

use crate::{
    backend::Reduction,
    base::{Class, DType, PerAxis, Result, ensure},
    ir::{Composite, Sym, composite},
    raw::{AxisSet, DynTensor, Elementwise, Operand, op},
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
    /// The sum, over the size of the losses' first axis. That makes [`kl_div`](crate::loss::kl_div) the mean
    /// divergence of a batch of distributions.
    #[doc(alias = "batchmean")]
    BatchMean,
}

impl LossReduction {
    /// What the sum of losses of this shape is divided by.
    pub(super) fn divisor(self, shape: &[usize]) -> f64 {
        match self {
            LossReduction::Mean => shape.iter().map(|&size| size as f64).product(),
            LossReduction::Sum => 1.0,
            LossReduction::BatchMean => shape.first().map_or(1.0, |&size| size as f64),
        }
    }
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

impl DynTensor {
    /// The squared error. See [`mse_loss`](crate::loss::mse_loss).
    ///
    /// # Errors
    /// If an operand is not `Float`, or the shapes or devices differ. A loss never broadcasts.
    #[track_caller]
    pub fn mse_loss(&self, target: &DynTensor, reduction: impl Into<Option<LossReduction>>) -> Result<DynTensor> {
        op("mse_loss", || self.pointwise_loss(squared(), target, &[], reduction.into()))
    }

    /// The absolute error. See [`l1_loss`](crate::loss::l1_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`], though either operand may be `Complex`.
    #[track_caller]
    pub fn l1_loss(&self, target: &DynTensor, reduction: impl Into<Option<LossReduction>>) -> Result<DynTensor> {
        op("l1_loss", || self.absolute_error(target, reduction.into()))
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
        op("huber_loss", || self.pointwise_loss(huber(delta)?, target, &[delta.into()], reduction.into()))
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
        op("binary_cross_entropy_with_logits", || self.pointwise_loss(logistic(), target, &[], reduction.into()))
    }

    /// As [`DynTensor::mse_loss`], with a weight for each element. See [`weighted_mse_loss`](crate::loss::weighted_mse_loss).
    ///
    /// # Errors
    /// As for that, and unless the weights are a number, or a `Float` tensor that broadcasts to this one.
    #[track_caller]
    pub fn weighted_mse_loss<'a>(
        &self,
        target: &DynTensor,
        weights: impl Into<Operand<'a>>,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let weights = (weights.into(), MeanOver::Weights);
        op("weighted_mse_loss", || self.weighted_loss(squared(), target, &[], weights, reduction.into()))
    }

    /// As [`DynTensor::l1_loss`], with a weight for each element. See [`weighted_l1_loss`](crate::loss::weighted_l1_loss).
    ///
    /// # Errors
    /// As for that, and unless the weights are a number, or a `Float` tensor that broadcasts to this one.
    #[track_caller]
    pub fn weighted_l1_loss<'a>(
        &self,
        target: &DynTensor,
        weights: impl Into<Operand<'a>>,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let weights = (weights.into(), MeanOver::Weights);
        op("weighted_l1_loss", || self.weighted_loss(absolute(), target, &[], weights, reduction.into()))
    }

    /// As [`DynTensor::huber_loss`], with a weight for each element. See [`weighted_huber_loss`](crate::loss::weighted_huber_loss).
    ///
    /// # Errors
    /// As for that, and unless the weights are a number, or a `Float` tensor that broadcasts to this one.
    #[track_caller]
    pub fn weighted_huber_loss<'a>(
        &self,
        target: &DynTensor,
        delta: f64,
        weights: impl Into<Operand<'a>>,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let weights = (weights.into(), MeanOver::Elements);
        op("weighted_huber_loss", || {
            self.weighted_loss(huber(delta)?, target, &[delta.into()], weights, reduction.into())
        })
    }

    /// As [`DynTensor::binary_cross_entropy_with_logits`], with a weight for each element and another for its positive
    /// term. See [`weighted_binary_cross_entropy_with_logits`](crate::loss::weighted_binary_cross_entropy_with_logits).
    ///
    /// # Errors
    /// As for [`DynTensor::weighted_mse_loss`].
    #[track_caller]
    pub fn weighted_binary_cross_entropy_with_logits<'a>(
        &self,
        target: &DynTensor,
        weights: impl Into<Operand<'a>>,
        positive_weights: impl Into<Operand<'a>>,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let weights = [weights.into(), positive_weights.into()];
        op("weighted_binary_cross_entropy_with_logits", || {
            self.pointwise_loss(weighted_logistic(), target, &weights, reduction.into())
        })
    }

    /// The precision of a loss against `target`, which must have this very shape.
    pub(super) fn target_dtype(&self, target: &DynTensor) -> Result<DType> {
        let dtype = self.float_dtype_with(&[Some(target)])?;
        target.require("the target", &[Class::Float])?;
        self.require_shape_of(target).map(|()| dtype)
    }

    fn require_shape_of(&self, target: &DynTensor) -> Result<()> {
        let (own, wanted) = (self.describe(), target.describe());
        ensure!(own.sizes == wanted.sizes, Shape, "the prediction is {own} but the target is {wanted}");
        Ok(())
    }

    fn absolute_error(&self, target: &DynTensor, reduction: Option<LossReduction>) -> Result<DynTensor> {
        if !self.is_complex() && !target.is_complex() {
            return self.pointwise_loss(absolute(), target, &[], reduction);
        }
        self.require_shape_of(target)?;
        let errors = self.sub(target)?.abs()?;
        errors.as_loss(reduction, errors.dtype())
    }

    /// The loss that `meaning` gives each element, from this prediction, `target` and then `settings`.
    pub(super) fn pointwise_loss(
        &self,
        meaning: &'static Composite,
        target: &DynTensor,
        settings: &[Operand],
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        let dtype = self.target_dtype(target)?;
        let mut operands: PerAxis<Operand> = [self.into(), target.into()].into_iter().collect();
        for setting in settings {
            if let Some(values) = setting.tensor() {
                values.require_broadcast_to(self.describe())?;
            }
            operands.push(setting.borrowed());
        }
        let losses = Elementwise::new(meaning, &mut operands)?;
        let Some(reduction) = reduction else { return losses.storing(dtype).run() };
        let total =
            losses.storing(dtype.accumulator()).reduce(Reduction::Sum, &(0..self.rank()).collect::<AxisSet>())?;
        shared_out(total, reduction.divisor(self.shape()).into(), dtype)
    }

    /// As [`DynTensor::pointwise_loss`], with each loss times its weight.
    pub(super) fn weighted_loss(
        &self,
        meaning: &'static Composite,
        target: &DynTensor,
        settings: &[Operand],
        (weights, mean): (Operand, MeanOver),
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        let dtype = self.target_dtype(target)?;
        let losses = self.in_accumulator()?.pointwise_loss(meaning, target, settings, None)?;
        let weights = losses.constant(&[], 1.0)?.mul(weights)?;
        weights.require_broadcast_to(self.describe())?;
        let losses = losses.mul(&weights)?;
        if (reduction, mean) == (Some(LossReduction::Mean), MeanOver::Weights) {
            return shared_out(losses.sum_all()?, weights.expanded(self.shape())?.sum_all()?.into(), dtype);
        }
        losses.as_loss(reduction, dtype)
    }

    /// These losses, which are in at least f32, reduced and rounded to `dtype`.
    pub(super) fn as_loss(&self, reduction: Option<LossReduction>, dtype: DType) -> Result<DynTensor> {
        match reduction {
            Some(reduction) => shared_out(self.sum_all()?, reduction.divisor(self.shape()).into(), dtype),
            None => self.in_precision(dtype),
        }
    }
}

/// What the mean of weighted losses is divided by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MeanOver {
    Weights,
    Elements,
}

fn squared() -> &'static Composite {
    composite!(Float, |x, target| (x - target) * (x - target))
}

fn absolute() -> &'static Composite {
    composite!(Float, |x, target| (x - target).abs())
}

fn huber(delta: f64) -> Result<&'static Composite> {
    ensure!(delta > 0.0, Value, "delta must be above 0, but it is {delta}");
    Ok(composite!(Float, |x, target, delta| {
        let (error, size) = (x - target, (x - target).abs());
        let loss = size.lt(delta).select(error * error * 0.5, delta * (size - delta * 0.5));
        loss.with_derivative(&[error, delta], &[|at| at.g * at.a.abs().gt(at.b).select(at.a.sign() * at.b, at.a)])
    }))
}

pub(super) fn logistic() -> &'static Composite {
    composite!(Float, |x, target| {
        let loss = x.max(0.0) - x * target + (-x.abs()).exp().log1p();
        loss.with_derivative(&[x, target], &[|at| at.g * (at.a.sigmoid() - at.b), |at| -at.g * at.a])
    })
}

fn weighted_logistic() -> &'static Composite {
    composite!(Float, |x, target, weight, positive| {
        weight * (positive * target * surprise(x) + (1.0 - target) * surprise(-x))
    })
}

/// `-log(sigmoid(x))`, which neither overflows nor has a corner at zero.
pub(super) fn surprise(x: Sym) -> Sym {
    ((-x).max(0.0) + (-x.abs()).exp().log1p()).with_derivative(&[x], &[|at| -at.g * (-at.a).sigmoid()])
}

/// `total / count`, with no axes.
pub(super) fn shared_out(total: DynTensor, count: Operand, dtype: DType) -> Result<DynTensor> {
    let share = composite!(Float, |total, count| total / count);
    Elementwise::new(share, &mut [total.into(), count])?.storing(dtype).run()?.reshaped(&[])
}
