//! Layers that normalise each example on its own.

use super::{Module, Param};
use crate::{Axes, Axis, Cpu, Device, Dim, Float, Tensor, shape::HasAxis};

/// Gives the last axis mean 0 and variance 1, then a learned scale and shift. The shape stays.
///
/// ```
/// # use dimwise::{nn::LayerNorm, prelude::*};
/// let norm = LayerNorm::new(Const::<2>, &Cpu);
/// assert_close!(norm.forward(&tensor![[10.0, 30.0]]), tensor![[-1.0, 1.0]]);
/// ```
#[derive(Clone, Debug, Module)]
pub struct LayerNorm<Feature: Dim, Dev: Device = Cpu> {
    /// The scale.
    pub weight: Param<(Feature,), Dev>,
    /// The shift.
    pub bias: Option<Param<(Feature,), Dev>>,
    /// Added to the variance.
    pub eps: f64,
}

impl<Feature: Dim, Dev: Device> LayerNorm<Feature, Dev> {
    /// A layer that scales by 1 and shifts by 0, with an `eps` of 1e-5.
    pub fn new(features: Feature, device: &Dev) -> Self {
        let (weight, bias) = (Float::ones((features,), device), Float::zeros((features,), device));
        LayerNorm { weight: Param::new(weight), bias: Some(Param::new(bias)), eps: 1e-5 }
    }

    /// The same layer with another `eps`.
    pub fn eps(self, eps: f64) -> Self {
        LayerNorm { eps, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If the last axis of `x` has another size than the layer's.
    #[track_caller]
    pub fn forward<D: Axes<Last = Feature>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        x.layer_norm(Some(&self.weight), self.bias.as_deref(), self.eps)
    }
}

/// Divides the last axis by its root mean square, then applies a learned scale. The shape stays.
///
/// ```
/// # use dimwise::{nn::RmsNorm, prelude::*};
/// let norm = RmsNorm::new(Const::<2>, &Cpu).eps(1e-6);
/// assert_close!(norm.forward(&tensor![[5.0, -5.0]]), tensor![[1.0, -1.0]]);
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "RMSNorm")]
pub struct RmsNorm<Feature: Dim, Dev: Device = Cpu> {
    /// The scale.
    pub weight: Param<(Feature,), Dev>,
    /// Added to the mean square.
    pub eps: f64,
}

impl<Feature: Dim, Dev: Device> RmsNorm<Feature, Dev> {
    /// A layer that scales by 1, with an `eps` of [`f32::EPSILON`].
    pub fn new(features: Feature, device: &Dev) -> Self {
        RmsNorm { weight: Param::new(Float::ones((features,), device)), eps: f32::EPSILON.into() }
    }

    /// The same layer with another `eps`.
    pub fn eps(self, eps: f64) -> Self {
        RmsNorm { eps, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If the last axis of `x` has another size than the layer's.
    #[track_caller]
    pub fn forward<D: Axes<Last = Feature>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        x.rms_norm(Some(&self.weight), self.eps)
    }
}

/// Normalises each example's channels in equal groups, then applies a learned scale and shift to each channel.
///
/// The shape is `(Batch, Channel, ..)`, and stays. With one channel a group, this is instance norm.
///
/// ```
/// # use dimwise::{nn::GroupNorm, prelude::*};
/// let norm = GroupNorm::new(2, Const::<4>, &Cpu);
/// assert_close!(norm.forward(&tensor![[10.0, 30.0, 90.0, 20.0]]), tensor![[-1.0, 1.0, 1.0, -1.0]]);
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "InstanceNorm")]
pub struct GroupNorm<Channel: Dim, Dev: Device = Cpu> {
    /// The scale.
    pub weight: Param<(Channel,), Dev>,
    /// The shift.
    pub bias: Param<(Channel,), Dev>,
    /// How many groups the channels form.
    pub groups: usize,
    /// Added to the variance.
    pub eps: f64,
}

impl<Channel: Dim, Dev: Device> GroupNorm<Channel, Dev> {
    /// A layer that scales by 1 and shifts by 0, with an `eps` of 1e-5.
    ///
    /// # Panics
    /// If `groups` does not divide the channels.
    #[track_caller]
    pub fn new(groups: usize, channels: Channel, device: &Dev) -> Self {
        super::conv::per_group("GroupNorm", channels, groups);
        let (weight, bias) = (Float::ones((channels,), device), Float::zeros((channels,), device));
        GroupNorm { weight: Param::new(weight), bias: Param::new(bias), groups, eps: 1e-5 }
    }

    /// The same layer with another `eps`.
    pub fn eps(self, eps: f64) -> Self {
        GroupNorm { eps, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If `x` has another number of channels than the layer.
    #[track_caller]
    pub fn forward<D: HasAxis<Axis<1>, At, Axis = Channel>, At>(
        &self,
        x: &Tensor<Float, D, Dev>,
    ) -> Tensor<Float, D, Dev> {
        x.group_norm(self.groups, Some(&self.weight), Some(&self.bias), self.eps)
    }
}
