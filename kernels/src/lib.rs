//! The SIMD loops behind dimwise's CPU device. They work on slices and know nothing of tensors.

mod arithmetic;
pub mod attention;
pub mod conv;
pub mod convert;
pub mod copy;
pub mod elementwise;
pub mod index;
pub mod math;
pub mod matmul;
pub mod memory;
pub mod packed;
pub mod parallel;
pub mod quantized;
pub mod random;
pub mod reduce;
pub mod rope;
pub mod rows;
pub mod scan;
mod scratch;
mod simd;
pub mod sort;
mod special;
pub mod streaming;
#[cfg(test)]
mod testing;
mod tuning;

pub use simd::{Float, Isa, Vectors};
