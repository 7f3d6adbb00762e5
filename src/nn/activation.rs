//! An activation function as a value.

use crate::{Device, Dims, Float, Tensor};
use std::f64::consts::{FRAC_1_SQRT_2, TAU};

/// An activation function with no parameters, for a layer that is told which to use. The shape stays.
///
/// ```
/// # use dimwise::{nn::Activation, prelude::*};
/// assert_close!(Activation::SquaredRelu.forward(&tensor![-1.0, 3.0]), tensor![0.0, 9.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// [`Tensor::gelu`], clamped to within 10 of zero.
    ClippedGelu,
    /// [`Tensor::gelu`].
    Gelu,
    /// [`Tensor::gelu_tanh`].
    GeluTanh,
    /// [`Tensor::hardswish`].
    HardSwish,
    /// The input itself.
    Identity,
    /// The cumulative normal distribution with mean √½ and variance 1 / 4π.
    Laplace,
    /// [`Tensor::leaky_relu`] with a slope of 0.01.
    LeakyRelu,
    /// [`Tensor::mish`].
    Mish,
    /// `x * sigmoid(1.702 * x)`, as in CLIP.
    QuickGelu,
    /// [`Tensor::relu`].
    Relu,
    /// The input, clamped to between 0 and 6.
    Relu6,
    /// [`Tensor::sigmoid`].
    Sigmoid,
    /// [`Tensor::silu`].
    Silu,
    /// The square root of [`Tensor::softplus`].
    SqrtSoftplus,
    /// The square of [`Tensor::relu`].
    SquaredRelu,
    /// [`Tensor::tanh`].
    Tanh,
}

impl Activation {
    /// Applies the function.
    #[track_caller]
    pub fn forward<D: Dims, Dev: Device>(self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        match self {
            Activation::ClippedGelu => x.gelu().clamp(-10.0, 10.0),
            Activation::Gelu => x.gelu(),
            Activation::GeluTanh => x.gelu_tanh(),
            Activation::HardSwish => x.hardswish(),
            Activation::Identity => x.clone(),
            Activation::Laplace => (((x - FRAC_1_SQRT_2) * TAU.sqrt()).erf() + 1.0) * 0.5,
            Activation::LeakyRelu => x.leaky_relu(0.01),
            Activation::Mish => x.mish(),
            Activation::QuickGelu => x.map(|x| (x * 1.702).sigmoid() * x),
            Activation::Relu => x.relu(),
            Activation::Relu6 => x.clamp(0.0, 6.0),
            Activation::Sigmoid => x.sigmoid(),
            Activation::Silu => x.silu(),
            Activation::SqrtSoftplus => x.softplus().sqrt(),
            Activation::SquaredRelu => x.relu().square(),
            Activation::Tanh => x.tanh(),
        }
    }
}
