//! Elementwise routines, looked up once and then called on many slices.
//!
//! They compute in `f32`, `f64`, wrapping `i64`, and masks, which are `u8` holding 0 or 1. A routine keeps the
//! [instruction set](crate::Isa) that was current when it was looked up, whichever thread calls it.
//!
//! ```
//! use dimwise_kernels::elementwise::{FloatBinary, FloatCompute, FloatUnary, Operand};
//!
//! let mut values = [0.0; 3];
//! f32::binary(FloatBinary::Add).call(Operand::Slice(&[0.0, 3.0, 8.0]), Operand::Uniform(1.0), &mut values);
//! f32::unary(FloatUnary::Sqrt).call(Operand::Output, &mut values);
//! assert_eq!(values, [1.0, 2.0, 3.0]);
//! ```

mod ahead;
mod compare;
mod float;
mod integer;
mod loops;
mod routine;
#[cfg(test)]
mod tests;

pub use ahead::Ahead;
pub use compare::{Comparison, Compute};
pub use float::{FloatBinary, FloatCompute, FloatUnary, Polynomial, WithProduct};
pub use integer::{IntBinary, IntUnary, MaskBinary, mask_not};
pub use routine::{Binary, Operand, Select, Ternary, Unary};
