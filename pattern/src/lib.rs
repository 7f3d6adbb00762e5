//! The parser of einsum and einops patterns that dimwise uses at compile time and at run time.
//!
//! A pattern goes through three steps, none of which knows of tensors:
//!
//! 1. [`Pattern::parse`] reads the text and checks all that needs no shapes.
//! 2. [`Pattern::resolve`] fits it to the operands' shapes, and gives every label a size.
//! 3. [`contraction_order`] picks the order in which an einsum multiplies its operands.
//!
//! ```
//! use dimwise_pattern::{Operation, Pattern};
//! let pattern = Pattern::parse(Operation::Einsum, "b (h d), d -> h b")?;
//! assert_eq!(pattern.resolve(&[&[2, 12], &[4]], [])?.output_shape[..], [3, 2]);
//! # Ok::<(), dimwise_pattern::Error>(())
//! ```

mod check;
mod error;
mod lex;
mod order;
mod parse;
mod resolve;
mod syntax;

pub use error::{Error, counted};
pub use order::contraction_order;
pub use parse::MAX_NESTING;
pub use resolve::{Resolved, missing_factor};
pub use syntax::{Axis, Form, Label, LabelInfo, Operation, Pattern, Reduction, Spelling, Term};

/// A list with about one entry for each axis, off the heap at the usual ranks.
pub type List<T> = smallvec::SmallVec<[T; 8]>;
