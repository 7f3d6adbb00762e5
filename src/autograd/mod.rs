//! Gradients, and the transforms of functions: [`vmap`], [`scan`], [`jvp`] and their kin.
//!
//! The guides to [gradients](crate::guide::autograd) and [transforms](crate::guide::transforms) walk through them.

mod backward;
pub(crate) mod checkpoint;
pub(crate) mod custom;
mod fingerprint;
pub(crate) mod gradcheck;
mod gradients;
mod graphviz;
mod jacobian;
mod region;
pub(crate) mod scan;
pub(crate) mod trace;
pub(crate) mod vmap;

pub use crate::raw::detect_anomalies;
pub use crate::raw::tape::{GradOptions, Hook};
pub use crate::tensor::autograd::{Blocks, Borrowed, Bundle, Curvature, Gives, Mapped, Returned, Stacks, Tensors};
pub use crate::tensor::autograd::{CustomOp, ItemGradients, Shared, Stepped, scan, scan_recomputed, vmap};
pub use crate::tensor::autograd::{grad, gradcheck, hessian, hvp, jacobian, jvp, recompute, value_and_grad, vjp};
pub use gradients::Gradients;
pub(crate) use gradients::Leaves;
