//! The activation functions that a config can name.

use crate::Config;
use dimwise::{Result, prelude::*};
use std::f64::consts::SQRT_2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Activation {
    ClippedGelu,
    Gelu,
    GeluTanh,
    HardSwish,
    Identity,
    Laplace,
    LeakyRelu,
    Mish,
    QuickGelu,
    Relu,
    Relu6,
    Sigmoid,
    Silu,
    SqrtSoftplus,
    SquaredRelu,
    Tanh,
}

impl Activation {
    /// The function that transformers knows by `name`, unless it has parameters of its own.
    pub(crate) fn named(name: &str) -> Option<Activation> {
        Some(match name {
            "gelu" | "gelu_python" => Activation::Gelu,
            "gelu_10" => Activation::ClippedGelu,
            "gelu_accurate" | "gelu_fast" | "gelu_new" | "gelu_python_tanh" | "gelu_pytorch_tanh" => {
                Activation::GeluTanh
            }
            "hardswish" => Activation::HardSwish,
            "laplace" => Activation::Laplace,
            "leaky_relu" => Activation::LeakyRelu,
            "linear" => Activation::Identity,
            "mish" => Activation::Mish,
            "quick_gelu" => Activation::QuickGelu,
            "relu" => Activation::Relu,
            "relu2" => Activation::SquaredRelu,
            "relu6" => Activation::Relu6,
            "sigmoid" => Activation::Sigmoid,
            "silu" | "swish" => Activation::Silu,
            "sqrtsoftplus" => Activation::SqrtSoftplus,
            "tanh" => Activation::Tanh,
            _ => return None,
        })
    }

    /// The function that `key` names, or the one called `default` if that is left out.
    pub(crate) fn read(config: &Config, key: &str, default: &str) -> Result<Activation> {
        let name = config.get(key, default.to_owned())?;
        Activation::named(&name).ok_or_else(|| config.fault(key, format_args!("is {name:?}, which is not implemented")))
    }

    pub(crate) fn apply<D: Dims, Dev: Device>(self, x: Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
        match self {
            Activation::ClippedGelu => x.gelu().clamp(-10.0, 10.0),
            Activation::Gelu => x.gelu(),
            Activation::GeluTanh => x.gelu_tanh(),
            Activation::HardSwish => x.hardswish(),
            Activation::Identity => x,
            Activation::Laplace => (((x - 0.707_107) / (0.282_095 * SQRT_2)).erf() + 1.0) * 0.5,
            Activation::LeakyRelu => x.leaky_relu(0.01),
            Activation::Mish => x.mish(),
            Activation::QuickGelu => (&x * 1.702).sigmoid() * x,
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
