//! The behaviour of the public API, as modules of one binary.

mod shape_rules;
