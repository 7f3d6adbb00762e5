//! The behaviour of the public API, as modules of one binary.

mod panics;
mod shape_rules;
mod typed_tensor;
