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
//! Start with the [`guide`]. The [`prelude`] has what most programs need.
//!
//! | to | see |
//! |---|---|
//! | make a tensor | [`Float`], [`Complex`], [`Int`], [`Bool`], [`tensor!`], [`Rng`] |
//! | work in f64 or half precision | [`FloatType`], [`guide::precision`] |
//! | name its axes | [`dims!`], [`Dim`], [`Const`], [`Dyn`], [`Prod`] |
//! | compute | the methods of [`Tensor`], with their [`options`]; [`s!`], [`einsum!`], [`rearrange!`], [`cat`], [`fused`] |
//! | window a signal, or draw from a distribution | [`signal`], [`distributions`] |
//! | leave every check to run time | [`DynTensor`] |
//! | choose a device | [`Cpu`], [`Lazy`], [`Meta`], [`AnyDevice`], and `Cuda` |
//! | train | [`nn`], [`loss`], [`autograd`], [`optim`], [`distributed`] |
//! | store weights, or shrink them | [`io`], [`quantized`] |
//! | find what is slow or large | [`inspect`] |
//! | write generic code | [`shape`], [`bounds`] |
//!
//! # Features
//!
//! None is on by default.
//!
//! | feature | adds |
//! |---|---|
//! | `cuda` | the device `Cuda`, for NVIDIA GPUs |
//! | `fft` | Fourier transforms, such as `fft`, `rfft` and `stft` |
//! | `linalg` | factorisations, such as `solve`, `inv` and `det` |
//! | `mpi` | worlds of several processes, in [`distributed`] |
//! | `ndarray` | `from_ndarray` and `to_ndarray` |
//!
//! # Stability
//!
//! What these pages show is the API. Hidden items are not, and nor is the wording of errors. The traits that you may
//! implement are [`Module`](nn::Module), [`ToDevice`](nn::ToDevice), [`Optimizer`](optim::Optimizer) and
//! [`CustomOp`](autograd::CustomOp). The others are for naming in bounds, and may gain items in any release.
//!
//! Four other crates show in the API: `half` 2, `num_complex` 0.4, `rand_core` 0.10 and `ndarray` 0.17.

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
mod sorting;
mod tensor;

#[cfg(feature = "cuda")]
pub use backend::Cuda;
pub use backend::{AnyDevice, Cpu, Device, Lazy, Meta, is_deterministic, set_deterministic};
pub use base::{Bool, BoolType, DType, Element, Float, FloatType, Int, IntType, Kind, Number, Scalar, SliceEntry};
pub use base::{Complex, ComplexType, Error, ErrorKind, Result};
///
/// It changes no result. The [guide](guide::messages) says what it checks.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch, Hidden }
///
/// #[checked]
/// fn pool(x: &Tensor<Float, (Batch, Hidden)>) -> Tensor<Float, (Hidden,)> {
///     x.mean(Batch)
/// }
/// assert_eq!(pool(&Float::ones((Batch(4), Hidden(2)), &Cpu)).to_vec::<f32>()?, [1.0, 1.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
pub use dimwise_macros::checked;
pub use half::{bf16, f16};
/// The version of `ndarray` that tensors convert to and from.
#[cfg(feature = "ndarray")]
pub use ndarray;
/// The version of `num_complex` whose numbers tensors are made from and read as.
pub use num_complex;
/// The version of `rand_core` whose traits [`Rng`] implements.
pub use rand_core;
pub(crate) use raw::ParameterLeaf;
pub use raw::{BatchStatistics, DynTensor, NoGradGuard, Operand, Rng, TensorId, is_grad_enabled, no_grad};
pub use shape::{Across, Axes, Axis, Const, Dim, Dims, Dyn, EndsWith2, EndsWith3, Last, One, Positions};
pub use shape::{Freq, HalfFreq};
pub use shape::{Plus, Prime, Prod, Resizable, Reversed, With, With2};
pub use shape::{Rank0, Rank1, Rank2, Rank3, Rank4, Rank5, Rank6, Rank7, Rank8};
pub(crate) use tensor::autograd::scan_in_segments;
pub use tensor::distributions;
pub use tensor::layers::{Bias, Hide, Keep, rope_tables, scaled_dot_product_attention};
pub use tensor::{Idx, Quantized, Tensor, bounds, cat, stack};
pub use tensor::{block_diag, cartesian_prod, meshgrid};

/// Losses. Each gives the mean, and has a `_with` form that takes settings. The `weighted_` forms take those too.
pub mod loss {
    pub use crate::raw::{ClassLossOptions, CtcOptions, LikelihoodOptions, LossDomain, LossReduction};
    pub use crate::raw::{TripletOptions, Unreduced};
    pub use crate::tensor::layers::{binary_cross_entropy_with_logits, binary_cross_entropy_with_logits_with};
    pub use crate::tensor::layers::{cross_entropy, cross_entropy_with, soft_cross_entropy, soft_cross_entropy_with};
    pub use crate::tensor::layers::{huber_loss, huber_loss_with, l1_loss, l1_loss_with, mse_loss, mse_loss_with};
    pub use crate::tensor::layers::{likelihood::*, margin_loss::*, weighted_loss::*};
    pub use crate::tensor::layers::{nll_loss, nll_loss_with};
}

/// The settings that ops and layers take.
pub mod options {
    pub use crate::raw::MatrixNorm;
    pub use crate::raw::{AttentionOptions, ConvSettings, Interpolation, NoMask, Order, PadMode, Pairing};
    pub use crate::raw::{BagMode, EmbeddingOptions, GridOptions};
    pub use crate::raw::{PoolSettings, Replacement, RopeOptions, ScatterReduce};
    pub use crate::raw::{QuantileMethod, Tally, Ties};
    #[cfg(feature = "linalg")]
    pub use crate::raw::{RankOptions, Triangle};
    pub use crate::shape::sliding::{ConvOptions, PoolOptions, RunTimeConvOptions, Ungrouped};
    pub use crate::{raw::WithDropout, tensor::layers::KeyMasked};
}

/// The settings of windows, mel filters and Fourier transforms.
pub mod signal {
    #[cfg(feature = "fft")]
    pub use crate::raw::{FftNorm, StftOptions};
    pub use crate::raw::{MelOptions, MelScale, Symmetry, Window};
}

/// Where a program's time and memory go, and what a [`Lazy`] device is about to run.
pub mod inspect {
    #[cfg(feature = "cuda")]
    pub use crate::backend::CudaMemory;
    pub use crate::backend::{CpuMemory, LazyStats, Listing};
    pub use crate::raw::profile::{OpProfile, Profile, profile};
}

/// CUDA kernels of your own. Start with the [guide](guide::cuda).
#[cfg(feature = "cuda")]
pub mod cuda {
    pub use crate::backend::{CudaKernel, CudaLaunch, CudaTensor};
}

/// Closures over scalars that run as one pass over memory. Start with [`Tensor::map`].
pub mod fused {
    pub use crate::raw::{Condition, Expr, ExprOrNumber, Fused};
    pub use crate::tensor::fuse;
}

/// How weights are kept in a few bits. Start with [`Quantized`], or with the [guide](guide::quantization).
pub mod quantized {
    pub use crate::io::load::Choice;
    pub use crate::raw::{Bits, DynQuantized, Granularity, Mapping, Scheme};
}

/// What the expansions of macros name. It is not part of the API, and may change in any release.
#[doc(hidden)]
pub mod __private {
    /// The rules that `#[checked]` applies.
    pub mod checked {
        pub use crate::nn::checked::*;
        pub use crate::shape::After;
    }
    pub use crate::nn::derive::{Field, IfCopy, IfModule, Otherwise};
    pub use crate::raw::{Tolerance, assert_close};
    pub use crate::shape::plumbing::*;
    pub use crate::tensor::AsDyn;
    pub use crate::tensor::literal;
    pub use crate::tensor::patterns;
    pub use dimwise_macros::tensor_literal;
}
