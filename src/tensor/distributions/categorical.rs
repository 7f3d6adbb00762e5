//! The distribution over the positions of an axis.

use crate::backend::{Cpu, Device};
use crate::base::{Float, Result};
use crate::raw::{DynTensor, Rng};
use crate::shape::{Axes, Broadcast, Broadcasted, BroadcastsTo, Dims, IntoDims, Last, matching, role::heed_position};
use crate::tensor::{Idx, Tensor, bounds::PointsInto};

/// A choice of one position along the last axis of `D`.
///
/// With logits of `(Batch, Action)`, a sample is `(Batch,)`, of `Idx<Action>`.
///
/// ```
/// # use dimwise::{distributions::Categorical, prelude::*};
/// let choice = Categorical::new(&tensor![[0.0, 5.0], [1.0, 3.0]])?;
/// assert_eq!(choice.sample(&mut Rng::new(0)).to_vec::<i64>()?[0], 1);
/// assert_close!(choice.log_prob(&tensor![1, 0])?.exp(), tensor![1.0, 0.25]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Categorical<D: Axes, Dev: Device = Cpu> {
    logs: Tensor<Float, D, Dev>,
    /// `logs` before any `expand`, so that a row that many draws share is worked on once.
    rows: DynTensor,
}

impl<D: Axes, Dev: Device> Categorical<D, Dev> {
    /// With chances in proportion to `weights`.
    ///
    /// # Errors
    /// If a weight is negative or not finite, or a row has no positive one.
    #[track_caller]
    pub fn new(weights: &Tensor<Float, D, Dev>) -> Result<Self> {
        Tensor::try_wrap(weights.raw.categorical_of_weights(), weights.dims).map(Self::of_logs)
    }

    /// With the softmax of `logits` as the chances. Minus infinity rules a position out.
    ///
    /// # Errors
    /// If a logit is NaN or plus infinity, or a row has no finite one.
    ///
    /// # Panics
    /// If [`softmax`](Tensor::softmax) would refuse the last axis.
    #[track_caller]
    pub fn from_logits(logits: &Tensor<Float, D, Dev>) -> Result<Self> {
        heed_position::<Last, D::Last, D>("Categorical", logits.dims, D::RANK - 1);
        Tensor::try_wrap(logits.raw.categorical_of_logits(), logits.dims).map(Self::of_logs)
    }

    fn of_logs(logs: Tensor<Float, D, Dev>) -> Self {
        Categorical { rows: logs.raw.clone(), logs }
    }

    /// The same distribution, with samples of this wider shape.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    pub fn expand<To: Dims>(&self, dims: impl IntoDims<To>) -> Categorical<To::Push<D::Last>, Dev>
    where
        D::Lead: BroadcastsTo<To>,
    {
        Categorical { logs: super::with_lead(&self.logs, dims.into_dims()), rows: self.rows.clone() }
    }

    /// One position for each row.
    #[track_caller]
    pub fn sample(&self, rng: &mut Rng) -> Tensor<Idx<D::Last>, D::Lead, Dev> {
        let dims = self.logs.dims.lead();
        Tensor::wrap(self.rows.categorical_sample(dims.sizes().as_ref(), rng), dims)
    }

    /// The logarithm of each label's chance. The labels broadcast against the shape of a sample.
    ///
    /// # Errors
    /// If a label is out of range.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    pub fn log_prob<I: PointsInto<D::Last>, L: Dims>(
        &self,
        labels: &Tensor<I, L, Dev>,
    ) -> Result<Tensor<Float, Broadcasted<D::Lead, L>, Dev>>
    where
        D::Lead: Broadcast<L>,
    {
        let dims = matching::broadcast("log_prob", self.logs.dims.lead(), labels.dims);
        Tensor::try_wrap(self.rows.categorical_log_prob(&labels.raw, dims.sizes().as_ref()), dims)
    }

    /// The logarithm of every position's chance.
    #[doc(alias = "logits", alias = "probs")]
    pub fn log_probs(&self) -> &Tensor<Float, D, Dev> {
        &self.logs
    }

    /// The entropy of each row, in nats.
    #[track_caller]
    pub fn entropy(&self) -> Tensor<Float, D::Lead, Dev> {
        let dims = self.logs.dims.lead();
        Tensor::wrap(self.rows.categorical_entropy(dims.sizes().as_ref()), dims)
    }
}
