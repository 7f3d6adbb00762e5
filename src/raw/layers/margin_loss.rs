//! Losses that ask one score to beat another by a margin.

use super::class_loss::weighted;
use super::loss::{LossReduction, MeanOver, logistic, surprise};
use crate::{
    backend::{Combine, Reduction, Scan},
    base::{Class, DType, Result, ensure},
    ir::{Sym, composite},
    raw::{DynTensor, Elementwise, Operand, Ties, map, op},
};

/// The settings of [`triplet_margin_loss_with`](crate::loss::triplet_margin_loss_with).
///
/// ```
/// # use dimwise::prelude::*;
/// assert_ne!(TripletOptions::new().margin(0.2).order(1.0).swap(), TripletOptions::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct TripletOptions {
    margin: f64,
    order: f64,
    eps: f64,
    swap: bool,
}

impl Default for TripletOptions {
    fn default() -> Self {
        TripletOptions::new()
    }
}

impl TripletOptions {
    /// A margin of 1 in Euclidean distance.
    pub const fn new() -> Self {
        TripletOptions { margin: 1.0, order: 2.0, eps: 1e-6, swap: false }
    }

    /// How much further from the anchor the negative should be than the positive.
    pub fn margin(self, margin: f64) -> Self {
        TripletOptions { margin, ..self }
    }

    /// The order of the norm, where no distance is given.
    #[doc(alias = "p")]
    pub fn order(self, order: f64) -> Self {
        TripletOptions { order, ..self }
    }

    /// What is added to each difference before its norm, where no distance is given. It is 1e-6 unless set.
    pub fn eps(self, eps: f64) -> Self {
        TripletOptions { eps, ..self }
    }

    /// Measures the negative from the positive, where that is nearer to it than the anchor is.
    pub fn swap(self) -> Self {
        TripletOptions { swap: true, ..self }
    }

    /// The loss of `[anchor, positive, negative]`. `distance` runs outside any op, as it may be the user's.
    #[track_caller]
    pub(crate) fn loss<T>(
        self,
        name: &'static str,
        [anchor, positive, negative]: [&T; 3],
        distance: &dyn Fn(&T, &T) -> Result<DynTensor>,
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        let (near, far) = (distance(anchor, positive)?, distance(anchor, negative)?);
        let swapped = self.swap.then(|| distance(positive, negative)).transpose()?;
        op(name, || self.loss_of_distances(near, far, swapped, reduction))
    }

    fn loss_of_distances(
        self,
        near: DynTensor,
        far: DynTensor,
        swapped: Option<DynTensor>,
        reduction: Option<LossReduction>,
    ) -> Result<DynTensor> {
        ensure!(self.margin > 0.0, Value, "the margin must be above 0, but it is {}", self.margin);
        let far = swapped.map_or(Ok(far.clone()), |swapped| far.minimum(swapped))?;
        let meaning = composite!(Float, |near, far, margin| hinge(margin + near - far));
        near.pointwise_loss(meaning, &far, &[self.margin.into()], reduction)
    }
}

/// The positive part, with a slope of 1 at zero.
fn hinge(x: Sym) -> Sym {
    x.lt(0.0).select(0.0, x)
}

impl DynTensor {
    /// The logistic loss against targets of 1 or -1. See [`soft_margin_loss`](crate::loss::soft_margin_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`].
    #[track_caller]
    pub fn soft_margin_loss(
        &self,
        target: &DynTensor,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("soft_margin_loss", || {
            self.pointwise_loss(composite!(Float, |x, target| surprise(x * target)), target, &[], reduction.into())
        })
    }

    /// These distances where the target is 1, and what they lack of `margin` where it is -1.
    /// See [`hinge_embedding_loss`](crate::loss::hinge_embedding_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`].
    #[track_caller]
    pub fn hinge_embedding_loss(
        &self,
        target: &DynTensor,
        margin: f64,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let meaning = composite!(Float, |x, target, margin| {
            target.ne(1.0).select(hinge(margin - x), 0.0) + target.ne(-1.0).select(x, 0.0)
        });
        op("hinge_embedding_loss", || self.pointwise_loss(meaning, target, &[margin.into()], reduction.into()))
    }

    /// How far these scores are from beating `other` by `margin`, or from losing by it where the target is -1.
    /// See [`margin_ranking_loss`](crate::loss::margin_ranking_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`].
    #[track_caller]
    pub fn margin_ranking_loss(
        &self,
        other: &DynTensor,
        target: &DynTensor,
        margin: f64,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("margin_ranking_loss", || {
            self.target_dtype(other)?;
            let meaning = composite!(Float, |x, target, other, margin| hinge(margin - target * (x - other)));
            self.pointwise_loss(meaning, target, &[other.into(), margin.into()], reduction.into())
        })
    }

    /// One less the cosine with `other` along `axis` where the target is 1, and its excess over `margin` where
    /// that is -1.
    /// See [`cosine_embedding_loss`](crate::loss::cosine_embedding_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::mse_loss`], where the target lacks `axis`, and if there is no such axis.
    #[track_caller]
    pub fn cosine_embedding_loss(
        &self,
        other: &DynTensor,
        target: &DynTensor,
        axis: isize,
        margin: f64,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let reduction = reduction.into();
        op("cosine_embedding_loss", || cosine_embedding([self, other], target, axis, margin, reduction))
    }

    /// How far each anchor is from being nearer to its positive than to its negative, along `axis`.
    /// See [`triplet_margin_loss`](crate::loss::triplet_margin_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::pairwise_distance`], and if the shapes differ, or the margin is not positive.
    #[track_caller]
    pub fn triplet_margin_loss(
        &self,
        positive: &DynTensor,
        negative: &DynTensor,
        axis: isize,
        options: TripletOptions,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        let reduction = reduction.into();
        op("triplet_margin_loss", || triplet([self, positive, negative], axis, options, reduction))
    }

    /// As [`DynTensor::triplet_margin_loss`], by a `distance` of your own.
    /// See [`triplet_margin_with_distance_loss`](crate::loss::triplet_margin_with_distance_loss).
    ///
    /// # Errors
    /// If `distance` fails, its results are not `Float` or differ in shape, or the margin is not positive.
    #[track_caller]
    pub fn triplet_margin_with_distance_loss(
        &self,
        positive: &DynTensor,
        negative: &DynTensor,
        distance: impl Fn(&DynTensor, &DynTensor) -> Result<DynTensor>,
        options: TripletOptions,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        options.loss("triplet_margin_with_distance_loss", [self, positive, negative], &distance, reduction.into())
    }

    /// The mean over `class` of what each label's score lacks of beating another by `margin`, to the `power` 1 or 2.
    /// See [`multi_margin_loss`](crate::loss::multi_margin_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::weighted_cross_entropy`], though no label is ignored, and if `power` is another number.
    #[track_caller]
    pub fn multi_margin_loss(
        &self,
        labels: &DynTensor,
        class: isize,
        margin: f64,
        power: u32,
        weights: Option<&DynTensor>,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("multi_margin_loss", || {
            multi_margins(self, labels, class, margin, power, weights)?.as_loss(reduction.into(), self.dtype())
        })
    }

    /// As [`DynTensor::multi_margin_loss`], for a list of labels along `class`, which ends at the first -1.
    /// See [`multilabel_margin_loss`](crate::loss::multilabel_margin_loss).
    ///
    /// # Errors
    /// If the scores are not `Float`, the labels are not `Int` or differ in shape or device, there is no such axis, or
    /// a label is neither a class nor -1.
    #[track_caller]
    pub fn multilabel_margin_loss(
        &self,
        labels: &DynTensor,
        class: isize,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("multilabel_margin_loss", || {
            multilabel_margins(self, labels, class)?.as_loss(reduction.into(), self.dtype())
        })
    }

    /// The mean over `class` of the binary cross-entropy of these logits, each times its weight.
    /// See [`multilabel_soft_margin_loss`](crate::loss::multilabel_soft_margin_loss).
    ///
    /// # Errors
    /// As for [`DynTensor::weighted_mse_loss`], and if there is no such axis.
    #[track_caller]
    pub fn multilabel_soft_margin_loss<'a>(
        &self,
        target: &DynTensor,
        class: isize,
        weights: impl Into<Operand<'a>>,
        reduction: impl Into<Option<LossReduction>>,
    ) -> Result<DynTensor> {
        op("multilabel_soft_margin_loss", || {
            let (dtype, weights) = (self.target_dtype(target)?, (weights.into(), MeanOver::Elements));
            let losses = self.in_accumulator()?.weighted_loss(logistic(), target, &[], weights, None)?;
            losses.mean(&[class])?.as_loss(reduction.into(), dtype)
        })
    }
}

fn cosine_embedding(
    [left, right]: [&DynTensor; 2],
    target: &DynTensor,
    axis: isize,
    margin: f64,
    reduction: Option<LossReduction>,
) -> Result<DynTensor> {
    let dtype = left.target_dtype(right)?;
    let dot = |a: &DynTensor, b: &DynTensor| a.in_accumulator()?.mul(b)?.sum(&[axis]);
    let meaning = composite!(Float, |product, target, left, right, margin| {
        let cosine = product / ((left + 1e-12).sqrt() * (right + 1e-12).sqrt());
        target.eq(1.0).select(1.0 - cosine, target.eq(-1.0).select(hinge(cosine - margin), 0.0))
    });
    let settings = [dot(left, left)?.into(), dot(right, right)?.into(), margin.into()];
    dot(left, right)?.pointwise_loss(meaning, target, &settings, reduction)?.in_precision(dtype)
}

fn triplet(
    points: [&DynTensor; 3],
    axis: isize,
    options: TripletOptions,
    reduction: Option<LossReduction>,
) -> Result<DynTensor> {
    let [anchor, positive, negative] = points.map(DynTensor::describe);
    let agree = anchor.sizes == positive.sizes && anchor.sizes == negative.sizes;
    ensure!(agree, Shape, "the anchor is {anchor}, but the positive is {positive} and the negative is {negative}");
    let distance =
        |a: &DynTensor, b: &DynTensor| a.in_accumulator()?.pairwise_distance(b, axis, options.order, options.eps);
    let loss = options.loss("triplet_margin_loss", points, &distance, reduction)?;
    let is_half = points.iter().all(|x| x.dtype() == points[0].dtype() && x.dtype() != x.dtype().accumulator());
    if is_half { loss.in_precision(points[0].dtype()) } else { Ok(loss) }
}

fn multi_margins(
    scores: &DynTensor,
    labels: &DynTensor,
    class: isize,
    margin: f64,
    power: u32,
    weights: Option<&DynTensor>,
) -> Result<DynTensor> {
    ensure!(matches!(power, 1 | 2), Value, "the power must be 1 or 2, not {power}");
    let class = scores.axis(class)?;
    let rows = scores.rows_of_classes(class, labels)?.in_accumulator()?;
    let (ids, classes) = (labels.reshaped(&[labels.numel(), 1])?, rows.shape()[1]);
    let picked = |from: &DynTensor| {
        from.expanded(rows.shape())?.gathered(1, &ids, false).map_err(|error| scores.with_classes_named(class, error))
    };
    let shortfall = composite!(Float, |score, own, class: Int, label: Int, margin, squares: Bool| {
        let lack = margin - own + score;
        let lack = (class.eq(label) | lack.le(0.0)).select(0.0, lack);
        squares.select(lack * lack, lack)
    });
    let (own, each) = (picked(&rows)?, DynTensor::arange(classes, DType::I64, rows.device())?);
    let operands = &mut [(&rows).into(), own.into(), each.into(), (&ids).into(), margin.into(), (power == 2).into()];
    let totals = Elementwise::new(shortfall, operands)?.reduce(Reduction::Sum, &[1])?;
    let shares = weights.map(|weights| picked(&scores.class_weights(class, weights)?)).transpose()?;
    weighted(totals, shares.as_ref())?.div(classes)?.reshaped(labels.shape())
}

/// The rivals that come within 1 of a label's score are a run in sorted order, so one running sum serves every label.
/// It is in f64, since two large sums are then subtracted.
fn multilabel_margins(scores: &DynTensor, labels: &DynTensor, class: isize) -> Result<DynTensor> {
    scores.require("the prediction", &[Class::Float])?;
    labels.require("the tensor of labels", &[Class::Int])?;
    let (own, given, class) = (scores.describe(), labels.describe(), scores.axis(class)?);
    ensure!(own.sizes == given.sizes, Shape, "the prediction is {own} but the labels are {given}");
    let (last, classes) = (scores.rank() - 1, scores.shape()[class]);
    let x = scores.in_precision(DType::F64)?.axis_moved(class, last);
    let labels = labels.in_precision(DType::I64)?.axis_moved(class, last);

    let is_listed = labels.eq(-1)?.cast(DType::U8)?.scanned(Scan::Sum, last)?.eq(0)?;
    let ids = is_listed.if_else(&labels, 0)?;
    let own = x.gathered(last, &ids, false).map_err(|error| scores.with_classes_named(class, error))?;
    let is_rival = ids.zeros_like()?.scattered(Combine::Add, last, &ids, false, &is_listed.cast(DType::I64)?)?.eq(0)?;

    let keys = is_rival.if_else(x.detach().neg()?, f64::INFINITY)?;
    let order = keys.sort_order(last, false)?;
    let close = keys.gathered(last, &order, false)?.searchsorted(&own.detach().neg()?.add(1.0)?, Ties::Before)?;
    let sums = is_rival.if_else(&x, 0.0)?.gathered(last, &order, false)?.scanned(Scan::Sum, last)?;
    let their_sum = sums.pad_constant(&[(-1, 1, 0)], 0.0)?.gathered(last, &close, false)?;
    let shortfall = composite!(Float, |is_listed: Bool, their_sum, close: Int, own| {
        (is_listed & close.gt(0.0)).select(their_sum + close.cast(DType::F64) * (1.0 - own), 0.0)
    });
    map(shortfall, [is_listed.into(), their_sum.into(), close.into(), own.into()])?.sum(&[-1])?.div(classes)
}
