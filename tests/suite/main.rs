//! The behaviour of the public API, as modules of one binary.

mod constructors;
mod panics;
mod patterns;
mod shape_rules;
mod support;
mod typed_slices;
mod typed_tensor;
