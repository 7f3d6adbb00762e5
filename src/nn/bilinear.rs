//! The layer that is linear in each of two inputs.

use super::{Module, Param};
use crate::shape::{EndsWith, IntoDim};
use crate::{Cpu, Device, Dim, Float, Rng, Tensor, With};

/// `left · weight[i] · right + bias[i]` for each output `i`: `(.., Left)` and `(.., Right)` give `(.., Out)`.
///
/// ```
/// # use dimwise::{nn::Bilinear, prelude::*};
/// dims! { Batch, Text, Image, Class }
/// let layer = Bilinear::new(Text(4), Image(6), Class(3), &mut Rng::new(0), &Cpu);
/// let (text, image) = (Float::ones((Batch(2), Text(4)), &Cpu), Float::ones((Batch(2), Image(6)), &Cpu));
/// assert_eq!(layer.forward(&text, &image).dims(), (Batch(2), Class(3)));
/// ```
#[derive(Clone, Debug, Module)]
#[non_exhaustive]
pub struct Bilinear<Left: Dim, Right: Dim, Out: Dim, Dev: Device = Cpu> {
    /// One matrix for each output.
    pub weight: Param<(Out, Left, Right), Dev>,
    /// Added to each output.
    pub bias: Option<Param<(Out,), Dev>>,
}

impl<Left: Dim, Right: Dim, Out: Dim, Dev: Device> Bilinear<Left, Right, Out, Dev> {
    /// A layer with a bias. As in PyTorch, all its values are uniform within `1 / √left` of zero.
    pub fn new(
        left: impl IntoDim<Left>,
        right: impl IntoDim<Right>,
        outputs: impl IntoDim<Out>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        let (left, outputs) = (left.into_dim(), outputs.into_dim());
        let weight = Param::for_fan_in((outputs, left, right.into_dim()), left.size(), rng, device);
        Bilinear { weight, bias: Some(Param::for_fan_in((outputs,), left.size(), rng, device)) }
    }

    /// The same layer, less its bias.
    pub fn without_bias(self) -> Self {
        Bilinear { bias: None, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// As for [`Tensor::bilinear`].
    #[track_caller]
    pub fn forward<D: EndsWith<Left>>(
        &self,
        left: &Tensor<Float, D, Dev>,
        right: &Tensor<Float, With<D, Right>, Dev>,
    ) -> Tensor<Float, With<D, Out>, Dev> {
        left.bilinear(right, &self.weight, self.bias.as_deref())
    }
}
