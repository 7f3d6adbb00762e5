//! The typed side of `autograd`.

mod bundle;
mod custom;
mod hooks;
mod item_gradients;
mod jacobian;
mod mapped;
mod scan;
mod stacks;
mod tensors;
mod transforms;
mod vmap;

pub(crate) use bundle::Sealed as HasGradient;
pub use bundle::{Bundle, Gives};
pub use custom::{CustomOp, gradcheck, recompute};
pub use item_gradients::ItemGradients;
pub use jacobian::{Blocks, Curvature, hessian, jacobian};
pub use mapped::{Mapped, Shared};
pub(crate) use scan::scan_in_segments;
pub use scan::{Stepped, scan, scan_recomputed};
pub use stacks::Stacks;
pub use tensors::{Borrowed, Returned, Tensors};
pub use transforms::{grad, hvp, jvp, value_and_grad, vjp};
pub use vmap::vmap;
