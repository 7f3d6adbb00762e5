//! Elementwise maths, reductions, and the ops along one axis.

pub(super) mod activation;
mod arithmetic;
mod binary;
mod cast;
mod clamp;
mod convert;
mod division;
mod fake_quantize;
mod in_place;
mod reduction;
mod scan;
mod softmax;
mod sort;
mod statistics;
mod unary;

pub(crate) use arithmetic::{Operator, invert, negate};
pub use sort::Order;
