//! The SIMD loops behind dimwise's CPU device. They work on slices and know nothing of tensors.
pub mod convert;
pub mod elementwise;
pub mod math;
pub mod random;
pub mod rows;
mod simd;
#[cfg(test)]
mod testing;

pub use simd::{Float, Isa};

pub mod matmul;
pub mod parallel;
mod scratch;
