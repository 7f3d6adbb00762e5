//! The manual. Start with [`axes`], or with [`pytorch`] if you know PyTorch. Every example in it is run as a test.

#[doc = include_str!("../docs/axes.md")]
pub mod axes {}

#[doc = include_str!("../docs/indices.md")]
pub mod indices {}

#[doc = include_str!("../docs/generic.md")]
pub mod generic {}

#[doc = include_str!("../docs/messages.md")]
pub mod messages {}

#[doc = include_str!("../docs/precision.md")]
pub mod precision {}

#[doc = include_str!("../docs/complex.md")]
pub mod complex {}

#[doc = include_str!("../docs/pytorch.md")]
pub mod pytorch {}

#[doc = include_str!("../docs/jax.md")]
pub mod jax {}

#[doc = include_str!("../docs/macros.md")]
pub mod macros {}

#[doc = include_str!("../docs/autograd.md")]
pub mod autograd {}

#[doc = include_str!("../docs/transforms.md")]
pub mod transforms {}

#[doc = include_str!("../docs/training.md")]
pub mod training {}

#[doc = include_str!("../docs/attention.md")]
pub mod attention {}

#[cfg(feature = "linalg")]
#[doc = include_str!("../docs/linalg.md")]
pub mod linalg {}

#[cfg(feature = "fft")]
#[doc = include_str!("../docs/signals.md")]
pub mod signals {}

#[doc = include_str!("../docs/files.md")]
pub mod files {}

#[doc = include_str!("../docs/quantization.md")]
pub mod quantization {}

#[doc = include_str!("../docs/devices.md")]
pub mod devices {}

#[cfg(feature = "cuda")]
#[doc = include_str!("../docs/cuda.md")]
pub mod cuda {}

#[doc = include_str!("../docs/distributed.md")]
pub mod distributed {}

#[doc = include_str!("../docs/performance.md")]
pub mod performance {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
