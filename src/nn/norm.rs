//! Layers that normalise the last axis.

use super::{Module, Param};
use crate::{Axes, Cpu, Device, Dim, Float, Tensor};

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
