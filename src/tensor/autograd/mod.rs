//! The typed side of `autograd`.

mod custom;
mod hooks;
mod tensors;
mod transforms;

pub use custom::{CustomOp, gradcheck, recompute};
pub(crate) use tensors::Sealed as HasGradient;
pub use tensors::{Borrowed, Returned, Tensors};
pub use transforms::{grad, hessian, hvp, jacobian, jvp, value_and_grad, vjp};
