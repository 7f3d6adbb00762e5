//! Normalisation over a batch, with running statistics.

use super::{AnyBuffer, Buffer, Mode, Module, Param};
use crate::shape::{HasChannels, HasFeatures, IntoDim, Selector};
use crate::{
    Axis, BatchStatistics, Cpu, Device, Dim, Dims, Dyn, DynTensor, Error, ErrorKind, Float, Int, Result, Tensor,
    fused::Fused,
};

/// Gives each channel mean 0 and variance 1 over all the other axes, then a learned scale and shift.
///
/// The shape is `(Batch, Channel, ..)` at any rank, and stays. In [`Mode::Train`] the layer uses the batch's own
/// statistics and keeps running averages of them. In [`Mode::Eval`] it uses those averages.
///
/// The averages are at least f32. They pass over a batch that is empty or has failed, and over a statistic that is not
/// finite, so one bad batch does not spoil them for good.
///
/// ```
/// # use dimwise::{nn::BatchNorm, prelude::*};
/// let mut norm = BatchNorm::new(Const::<1>, &Cpu).momentum(1.0);
/// assert_close!(norm.forward(&tensor![[10.0], [30.0]]), tensor![[-1.0], [1.0]]);
/// norm.eval();
/// assert_close!(norm.forward(&tensor![[20.0]]), tensor![[0.0]]);
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "BatchNorm1d", alias = "BatchNorm2d", alias = "BatchNorm3d")]
#[non_exhaustive]
pub struct BatchNorm<Channel: Dim, Dev: Device = Cpu> {
    /// The scale.
    pub weight: Param<(Channel,), Dev>,
    /// The shift.
    pub bias: Option<Param<(Channel,), Dev>>,
    /// The running average of the batches' means.
    pub running_mean: Buffer<Float, (Channel,), Dev>,
    /// The running average of the batches' unbiased variances.
    pub running_var: Buffer<Float, (Channel,), Dev>,
    /// How many batches the averages have seen.
    pub num_batches_tracked: Buffer<Int, (), Dev>,
    /// The share that a new batch gets in the averages.
    pub momentum: f64,
    /// Added to the variance.
    pub eps: f64,
    /// Which statistics are used.
    pub mode: Mode,
}

impl<Channel: Dim, Dev: Device> BatchNorm<Channel, Dev> {
    /// A layer that scales by 1 and shifts by 0, with a `momentum` of 0.1 and an `eps` of 1e-5.
    pub fn new(channels: impl IntoDim<Channel>, device: &Dev) -> Self {
        let channels = channels.into_dim();
        BatchNorm {
            weight: Param::new(Float::ones((channels,), device)),
            bias: Some(Param::new(Float::zeros((channels,), device))),
            running_mean: Buffer::new(Float::zeros((channels,), device)).never_half(),
            running_var: Buffer::new(Float::ones((channels,), device)).never_half(),
            num_batches_tracked: Buffer::new(Int::zeros((), device)),
            momentum: 0.1,
            eps: 1e-5,
            mode: Mode::Train,
        }
    }

    /// The same layer with another `momentum`.
    ///
    /// # Panics
    /// If it is not between 0 and 1.
    #[track_caller]
    pub fn momentum(self, momentum: f64) -> Self {
        assert!((0.0..=1.0).contains(&momentum), "BatchNorm: the momentum must be from 0 to 1, but it is {momentum}");
        BatchNorm { momentum, ..self }
    }

    /// The same layer with another `eps`.
    pub fn eps(self, eps: f64) -> Self {
        BatchNorm { eps, ..self }
    }

    /// The same layer, less its shift.
    ///
    /// ```
    /// # use dimwise::{nn::BatchNorm, prelude::*};
    /// assert_eq!(BatchNorm::new(Dyn(4), &Cpu).without_bias().parameter_count(), 4);
    /// ```
    pub fn without_bias(self) -> Self {
        BatchNorm { bias: None, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If `x` has another number of channels than the layer, or in training just one value for each.
    #[track_caller]
    pub fn forward<D: HasChannels<Channel>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        let (weight, bias) = (Some(&*self.weight), self.bias.as_deref());
        if self.mode == Mode::Eval || x.numel() == 0 {
            let (mean, variance) = (self.running_mean.get(), self.running_var.get());
            return x.batch_norm::<_, D::At>(Axis::<1>, &mean, &variance, weight, bias, self.eps);
        }
        let (normalised, batch) = x.batch_norm_train::<_, D::At>(Axis::<1>, weight, bias, self.eps);
        match self.take_in(&batch) {
            Ok(()) => normalised,
            // Otherwise the step would go on without its statistics.
            Err(error) => normalised.failed(error),
        }
    }

    /// Applies the layer to the channels on `axis`, wherever that is, as after any number of batch axes.
    ///
    /// ```
    /// # use dimwise::{nn::BatchNorm, prelude::*};
    /// let norm = BatchNorm::new(Const::<1>, &Cpu);
    /// assert_close!(norm.forward_along(&tensor![[10.0, 30.0]], Axis::<0>), tensor![[-1.0, 1.0]]);
    /// ```
    ///
    /// # Panics
    /// As for [`BatchNorm::forward`].
    #[track_caller]
    pub fn forward_along<D: HasFeatures<Channel, S::Key, At>, S: Selector, At>(
        &self,
        x: &Tensor<Float, D, Dev>,
        _axis: S,
    ) -> Tensor<Float, D, Dev> {
        let ((channels, position), sizes) = (x.dims().features(), x.as_dyn().shape());
        let [before, behind] = [&sizes[..position], &sizes[position + 1..]].map(|sizes| Dyn(sizes.iter().product()));
        self.forward(&x.retyped((before, channels, behind))).retyped(x.dims())
    }

    /// Updates all three buffers, or none.
    fn take_in(&self, batch: &BatchStatistics<Tensor<Float, impl Dims, Dev>>) -> Result<()> {
        if self.running_mean.value().require_shared(batch.mean.as_dyn()).is_err() {
            let cause = "BatchNorm: within `vmap`, each item would change the running statistics that all share. Call \
                         `eval` first, or use `GroupNorm`.";
            return Err(Error::new(ErrorKind::Value, cause));
        }
        let average = Fused::new(2, |operands| {
            let (old, latest) = (operands[0], operands[1]);
            let mixed =
                if self.momentum == 1.0 { latest } else { (1.0 - self.momentum) * old + self.momentum * latest };
            vec![latest.abs().lt(f64::INFINITY).if_else(mixed, old)]
        });
        let [mut mean, mut variance] = [&self.running_mean, &self.running_var].map(AnyBuffer::value);
        average.update(&mut [&mut mean], &[batch.mean.as_dyn().into()])?;
        average.update(&mut [&mut variance], &[batch.variance.as_dyn().into()])?;
        let count = self.num_batches_tracked.value().add(1)?;
        DynTensor::eval_all(&[&mean, &variance, &count])?;
        self.running_mean.load(mean)?;
        self.running_var.load(variance)?;
        self.num_batches_tracked.load(count)
    }
}
