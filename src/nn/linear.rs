//! The fully connected layer.

use super::{Module, Param};
use crate::{Axes, Cpu, Device, Dim, Float, Rng, Tensor, With};

/// `x · weightᵀ + bias` on the last axis, at any rank: `(.., In)` gives `(.., Out)`.
///
/// ```
/// # use dimwise::{nn::Linear, prelude::*};
/// dims! { Batch, Seq, Hidden, Vocab }
/// let head = Linear::new(Hidden(8), Vocab(100), &mut Rng::new(0), &Cpu);
/// let logits = head.forward(&Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu));
/// assert_eq!(logits.dims(), (Batch(2), Seq(5), Vocab(100)));
/// ```
#[derive(Clone, Debug, Module)]
pub struct Linear<In: Dim, Out: Dim, Dev: Device = Cpu> {
    /// One row for each output, as PyTorch stores it.
    pub weight: Param<(Out, In), Dev>,
    /// Added to each output.
    pub bias: Option<Param<(Out,), Dev>>,
}

impl<In: Dim, Out: Dim, Dev: Device> Linear<In, Out, Dev> {
    /// A layer with a bias. As in PyTorch, all its values are uniform within `1 / √inputs` of zero.
    pub fn new(inputs: In, outputs: Out, rng: &mut Rng, device: &Dev) -> Self {
        let weight = Param::for_fan_in((outputs, inputs), inputs.size(), rng, device);
        Linear { weight, bias: Some(Param::for_fan_in((outputs,), inputs.size(), rng, device)) }
    }

    /// The same layer, less its bias.
    ///
    /// ```
    /// # use dimwise::{nn::Linear, prelude::*};
    /// assert_eq!(Linear::new(Dyn(3), Dyn(2), &mut Rng::new(0), &Cpu).without_bias().parameter_count(), 6);
    /// ```
    pub fn without_bias(self) -> Self {
        Linear { bias: None, ..self }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If the last axis of `x` has another size than the layer's input.
    #[track_caller]
    pub fn forward<D: Axes<Last = In>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, With<D, Out>, Dev> {
        x.linear(&self.weight, self.bias.as_deref())
    }
}
