//! The untyped tensor, which is the non-generic core: checks, composite ops and recording, one file a family.
//!
//! Only `primitive` talks to a device or to the tape. Every other op is a composite of what is there, so it runs on
//! every device and has derivatives of every order.

mod activation;
pub(crate) mod anomaly;
mod arithmetic;
mod binary;
mod cast;
mod clamp;
mod close;
mod construct;
mod convert;
mod display;
mod division;
mod eval;
mod expr;
mod fake_quantize;
mod fused;
mod grad_mode;
mod host;
mod in_place;
mod indexing;
#[cfg(feature = "cuda")]
mod kernel_operand;
mod layers;
mod linalg;
mod offender;
mod operand;
mod parameter;
mod patterns;
mod primitive;
pub(crate) mod profile;
mod quantized;
mod random;
mod reduction;
mod replay;
mod rng;
mod scan;
mod scope;
mod shapes;
mod slice;
mod softmax;
mod sort;
mod statistics;
pub(crate) mod tape;
mod tensor;
mod tracking;
mod unary;

pub use anomaly::detect_anomalies;
pub(crate) use arithmetic::{Operator, invert, negate};
pub use close::{Tolerance, assert_close};
pub use expr::{Condition, Expr, ExprOrNumber};
pub use fused::Fused;
pub(crate) use grad_mode::with_grad_mode;
pub use grad_mode::{NoGradGuard, is_grad_enabled, no_grad};
pub use indexing::ScatterReduce;
pub use layers::{AttentionOptions, BatchStatistics, ClassLossOptions, ConvSettings, Interpolation, LossReduction};
pub use layers::{NoMask, Pairing, PoolSettings, RopeOptions, Unreduced};
pub use operand::Operand;
pub(crate) use parameter::{Lineage, ParameterLeaf};
pub(crate) use primitive::{
    AxisSet, BatchNormOp, Elementwise, FastComposite, Moments, Outputs, Write, fast, map, offer, update,
};
#[cfg(feature = "linalg")]
pub(crate) use primitive::{Decomposed, FactorOp, Lu, Solver};
pub use quantized::{Bits, DynQuantized, Granularity, Mapping, Scheme};
pub use random::Replacement;
pub(crate) use replay::Draws;
pub use rng::Rng;
pub(crate) use scope::{Site, op};
pub use shapes::PadMode;
pub use sort::Order;
pub use tensor::{DynTensor, TensorId};
