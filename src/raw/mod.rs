//! The untyped tensor, which is the non-generic core: checks, ops, and the rules of the transforms.
//!
//! Every op is a composite of what is in `primitive`, so it runs on every device and under every transform.

mod access;
mod complex;
mod construct;
mod fused;
mod indexing;
mod inspect;
mod layers;
mod linalg;
mod maths;
mod operand;
mod patterns;
mod primitive;
mod quantized;
mod random;
mod scope;
mod shapes;
mod signal;
pub(crate) mod tape;
mod tensor;
pub(crate) mod transform;

pub use fused::{Condition, Expr, ExprOrNumber, Fused};
pub use indexing::ScatterReduce;
pub use inspect::{Tolerance, anomaly::detect_anomalies, assert_close};
pub(crate) use inspect::{anomaly, profile};
pub(crate) use layers::Lengths;
pub use layers::{AttentionOptions, BatchStatistics, ClassLossOptions, ConvSettings, Interpolation, LossReduction};
pub use layers::{BagMode, EmbeddingOptions, GridOptions};
pub use layers::{CtcOptions, LikelihoodOptions, LossDomain, TripletOptions};
pub use layers::{NoMask, Pairing, PoolSettings, RopeOptions, Unreduced, WithDropout};
pub use linalg::MatrixNorm;
#[cfg(feature = "linalg")]
pub(crate) use linalg::System;
pub(crate) use maths::{Operator, invert, negate};
pub use maths::{Order, QuantileMethod, Tally, Ties};
pub use operand::Operand;
pub(crate) use primitive::{
    AxisSet, BatchNormOp, Elementwise, Primitive, Results, Rules, Write, bind, fast, map, update,
};
pub use quantized::{Bits, DynQuantized, Granularity, Mapping, Scheme};
pub(crate) use random::{Draws, Statistic, Univariate, laws};
pub use random::{Replacement, Rng};
pub(crate) use scope::{Site, op};
pub use shapes::PadMode;
#[cfg(feature = "fft")]
pub use signal::{FftNorm, StftOptions};
pub use signal::{MelOptions, MelScale, Symmetry, Window};
pub(crate) use tape::{Lineage, ParameterLeaf, with_grad_mode};
pub use tape::{NoGradGuard, is_grad_enabled, no_grad};
pub use tensor::{DynTensor, TensorId};
#[cfg(feature = "linalg")]
pub use {linalg::RankOptions, primitive::factor::Triangle};
