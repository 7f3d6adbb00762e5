//! What the expansions of `einsum!`, `rearrange!`, `reduce!` and `repeat!` name.

mod call;
mod macros;
mod rules;

pub use crate::shape::pattern::{Back, Front, Is, Remainder, Take};
pub use call::{Call, LazyPattern, Operand};
pub use dimwise_macros::{einsum, rearrange, reduce, repeat};
pub use dimwise_pattern::{Operation, Reduction};
pub use rules::*;
