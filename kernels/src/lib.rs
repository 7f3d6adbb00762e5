//! The SIMD loops behind dimwise's CPU device. They work on slices and know nothing of tensors.
mod simd;

pub use simd::{Float, Isa};

pub mod parallel;
