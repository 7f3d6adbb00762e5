//! The names that transformers gives to activation functions.

use crate::Config;
use dimwise::{Result, nn::Activation};

/// The function called `name`, if it is implemented.
pub(crate) fn named(name: &str) -> Option<Activation> {
    Some(match name {
        "gelu" | "gelu_python" => Activation::Gelu,
        "gelu_10" => Activation::ClippedGelu,
        "gelu_accurate" | "gelu_fast" | "gelu_new" | "gelu_python_tanh" | "gelu_pytorch_tanh" => Activation::GeluTanh,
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
    named(&name).ok_or_else(|| config.fault(key, format_args!("is {name:?}, which is not implemented")))
}
