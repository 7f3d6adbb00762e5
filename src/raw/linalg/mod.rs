//! Matrix products, factorisations and functions of matrices.

#[cfg(feature = "linalg")]
mod decompose;
#[cfg(feature = "linalg")]
mod factor;
mod function;
mod geometry;
#[cfg(feature = "linalg")]
mod low_rank;
mod norm;
#[cfg(feature = "linalg")]
mod operands;
mod outer;
mod product;
#[cfg(feature = "linalg")]
mod reflect;
#[cfg(feature = "linalg")]
mod solve;

#[cfg(feature = "linalg")]
pub use low_rank::RankOptions;
pub use norm::MatrixNorm;
#[cfg(feature = "linalg")]
pub(crate) use solve::System;
