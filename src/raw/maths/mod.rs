//! Elementwise maths, reductions, and the ops along one axis.

pub(super) mod activation;
mod arithmetic;
mod binary;
mod calculus;
mod cast;
mod clamp;
mod convert;
mod covariance;
mod distance;
mod division;
mod fake_quantize;
mod floats;
mod formulas;
mod histogram;
mod in_place;
mod integers;
mod rank;
mod reduction;
mod scan;
mod search;
mod softmax;
mod sort;
mod special;
mod statistics;
mod unary;

pub(crate) use arithmetic::{Operator, invert, negate};
pub(super) use distance::distances;
pub use histogram::Tally;
pub use rank::QuantileMethod;
pub use search::Ties;
pub use sort::Order;
