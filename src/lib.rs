//! Tensors whose kind, rank, axes and device are checked at compile time.
//!
//! ```
//! use dimwise::prelude::*;
//!
//! dims! { Batch, Hidden, Class = 10 }
//!
//! let x = Float::ones((Batch(32), Hidden(64)), &Cpu);
//! let w = Float::zeros((Hidden(64), Class), &Cpu).requires_grad();
//! let loss = cross_entropy(&x.matmul(&w), &Int::zeros((Batch(32),), &Cpu), Class)?;
//! let gradient: Tensor<Float, (Hidden, Class)> = loss.backward()?.get(&w).unwrap();
//! assert_close!(gradient.slice(s![0, ..2]), tensor![-0.9, 0.1]);
//! # Ok::<(), dimwise::Error>(())
//! ```
//!
//! Start with the [`guide`]. Ops are methods of [`Tensor`], and [`DynTensor`] has them all with run-time checks.
//! Models are made with [`nn`], trained with [`optim`] and stored with [`io`]. [`distributed`] spreads training
//! over several machines.

// `#[derive(Module)]` names the crate as its users do.
extern crate self as dimwise;

pub mod autograd;
mod backend;
mod base;
pub mod distributed;
pub mod guide;
pub mod io;
mod ir;
pub mod nn;
pub mod optim;
pub mod prelude;
mod raw;
pub mod shape;
mod tensor;

pub use backend::{AnyDevice, Device, Meta};
pub use backend::{Cpu, CpuMemory};
#[cfg(feature = "cuda")]
pub use backend::{Cuda, CudaMemory};
pub use backend::{Lazy, LazyStats, Listing};
pub use backend::{is_deterministic, set_deterministic};
pub use base::{Bool, BoolType, DType, Element, Float, FloatType, Int, IntType, Kind, Number, Scalar, SliceEntry};
pub use base::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use raw::Order;
pub use raw::profile::{OpProfile, Profile, profile};
pub use raw::{AttentionOptions, BatchStatistics, ClassLossOptions, ConvSettings, Interpolation, LossReduction};
pub use raw::{DynTensor, NoGradGuard, Operand, TensorId, is_grad_enabled, no_grad};
pub use raw::{NoMask, Pairing, PoolSettings, RopeOptions, Unreduced};
pub use raw::{PadMode, ScatterReduce};
pub use raw::{Replacement, Rng};
pub use shape::{Axes, Axis, Const, Dim, Dims, Dyn, Last, Lead, One, Prod, Resizable, With};
pub use shape::{ConvOptions, PoolOptions};
pub use shape::{Rank0, Rank1, Rank2, Rank3, Rank4, Rank5, Rank6, Rank7, Rank8};
pub use tensor::Quantized;
pub use tensor::layers::{
    binary_cross_entropy_with_logits, binary_cross_entropy_with_logits_with, huber_loss, huber_loss_with,
};
pub use tensor::layers::{cross_entropy, cross_entropy_with, nll_loss, nll_loss_with};
pub use tensor::layers::{l1_loss, l1_loss_with, mse_loss, mse_loss_with};
pub use tensor::layers::{rope_tables, scaled_dot_product_attention};
pub use tensor::layers::{soft_cross_entropy, soft_cross_entropy_with};
pub use tensor::{Tensor, bounds};
pub use tensor::{cat, stack};

/// Closures over scalars that run as one pass over memory. Start with [`Tensor::map`].
pub mod fused {
    pub use crate::raw::{Condition, Expr, ExprOrNumber, Fused};
    pub use crate::tensor::fuse;
}

/// How weights are kept in 8 or 4 bits. Start with [`Quantized`], or with the [guide](guide::quantization).
pub mod quantized {
    pub use crate::raw::{Bits, DynQuantized, Granularity, Mapping, Scheme};
}

/// What the expansions of macros name. It is not part of the API, and may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::nn::derive::{Field, IfCopy, IfModule, Otherwise};
    pub use crate::raw::{Tolerance, assert_close};
    pub use crate::shape::plumbing::*;
    pub use crate::tensor::AsDyn;
    pub use crate::tensor::autograd::checkpoint;
    pub use crate::tensor::literal;
    pub use crate::tensor::patterns;
    pub use dimwise_macros::tensor_literal;
}
