//! Tensors whose kind, rank, axes and device are checked at compile time.

mod backend;
mod base;
mod ir;

pub use backend::{AnyDevice, Device, Meta};
pub use backend::{Cpu, PoolStats};
pub use base::{Bool, BoolType, DType, Element, Float, FloatType, Int, IntType, Kind, Number, Scalar, SliceEntry};
pub use base::{Error, ErrorKind, Result};
pub use dimwise_kernels::Isa;
pub use half::{bf16, f16};
