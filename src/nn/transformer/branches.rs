//! The parts of a transformer's block besides attention.

use super::BlockOptions;
use crate::nn::{Activation, Dropout, LayerNorm, Linear, Module};
use crate::{Axes, Cpu, Device, Dim, Dims, Float, Rng, Tensor, With};

/// Adds a branch's output to its input, with a norm before the branch or after the sum.
///
/// ```
/// # use dimwise::{nn::{BlockOptions, Residual}, prelude::*};
/// let residual = Residual::new(Const::<2>, BlockOptions::new().norm_first(), &mut Rng::new(0), &Cpu);
/// assert_close!(residual.forward(&tensor![10.0, 30.0], |x| x * 2.0), tensor![8.0, 32.0]);
/// ```
#[derive(Clone, Debug, Module)]
#[non_exhaustive]
pub struct Residual<Hidden: Dim, Dev: Device = Cpu> {
    /// The norm.
    pub norm: LayerNorm<Hidden, Dev>,
    /// Acts on the branch's output.
    pub dropout: Option<Dropout>,
    /// Whether the norm comes before the branch.
    pub norm_first: bool,
}

impl<Hidden: Dim, Dev: Device> Residual<Hidden, Dev> {
    /// A connection with the norm and the `dropout` of `options`.
    ///
    /// # Panics
    /// If that probability is not between 0 and 1.
    #[track_caller]
    pub fn new(hidden: Hidden, options: BlockOptions, rng: &mut Rng, device: &Dev) -> Self {
        let norm = LayerNorm::new(hidden, device).eps(options.eps);
        Residual { norm, dropout: Dropout::if_any(options.dropout, rng), norm_first: options.norm_first }
    }

    /// `x + branch(norm(x))`, or `norm(x + branch(x))`.
    ///
    /// # Panics
    /// If the features of `x` do not fit, or the branch changes a size.
    #[track_caller]
    pub fn forward<D: Axes<Last = Hidden>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        branch: impl FnOnce(&Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev>,
    ) -> Tensor<Float, D, Dev> {
        if self.norm_first {
            return dropped(branch(&self.norm.forward(x)), &self.dropout) + x;
        }
        self.norm.forward(&(dropped(branch(x), &self.dropout) + x))
    }
}

/// Two [`Linear`]s with an activation between them, on the last axis. The shape stays.
///
/// ```
/// # use dimwise::{nn::{BlockOptions, FeedForward}, prelude::*};
/// dims! { Hidden, Inner }
/// let layer = FeedForward::new(Hidden(4), Inner(16), BlockOptions::new(), &mut Rng::new(0), &Cpu);
/// let x = Float::ones((Hidden(4),), &Cpu);
/// assert_close!(layer.forward(&x), layer.down.forward(&layer.up.forward(&x).relu()));
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "MLP")]
#[non_exhaustive]
pub struct FeedForward<Hidden: Dim, Inner: Dim, Dev: Device = Cpu> {
    /// The first layer.
    pub up: Linear<Hidden, Inner, Dev>,
    /// The second.
    pub down: Linear<Inner, Hidden, Dev>,
    /// What comes between them.
    pub activation: Activation,
    /// Acts on the activation's output.
    pub dropout: Option<Dropout>,
}

impl<Hidden: Dim, Inner: Dim, Dev: Device> FeedForward<Hidden, Inner, Dev> {
    /// A layer with the `activation` and the `activation_dropout` of `options`.
    ///
    /// # Panics
    /// If that probability is not between 0 and 1.
    #[track_caller]
    pub fn new(hidden: Hidden, inner: Inner, options: BlockOptions, rng: &mut Rng, device: &Dev) -> Self {
        FeedForward {
            up: Linear::new(hidden, inner, rng, device),
            down: Linear::new(inner, hidden, rng, device),
            activation: options.activation,
            dropout: Dropout::if_any(options.activation_dropout, rng),
        }
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// If the last axis of `x` has another size than the layer's.
    #[track_caller]
    pub fn forward<D: Axes<Last = Hidden>>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        let inner: Tensor<Float, With<D, Inner>, Dev> = self.activation.forward(&self.up.forward(x));
        self.down.forward(&dropped(inner, &self.dropout)).retyped(x.dims())
    }
}

fn dropped<D: Dims, Dev: Device>(x: Tensor<Float, D, Dev>, dropout: &Option<Dropout>) -> Tensor<Float, D, Dev> {
    match dropout {
        Some(dropout) => dropout.forward(&x),
        None => x,
    }
}
