//! `vmap` and forward mode. Each call of one is a [`Level`], and the tensors that its function sees carry a [`Layer`].
//!
//! [`bind`](super::bind) takes the innermost layer off a primitive's operands and applies the primitive's rule. That is
//! written with ops on what lay under the layer, so transforms nest in any order.
//!
//! Each layer has a tape of its own. A backward pass within the function follows that of the layered tensors, and so
//! gives each item its own gradient. A pass from outside follows that of the tensors under them.

mod entry;
mod items;
mod layer;
mod level;
mod tangents;

pub(crate) use items::Items;
pub(super) use items::batched;
pub(crate) use layer::Layer;
pub(crate) use level::{Level, Nesting};
pub(crate) use tangents::push_forward;
pub(super) use tangents::with_tangents;
