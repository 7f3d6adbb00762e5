//! The behaviour of the public API, as modules of one binary.

mod constructors;
mod custom_ops;
mod derivatives;
mod maths;
mod layering;
mod modules;
mod optimizers;
mod factorisations;
mod layers;
mod linalg;
mod panics;
mod patterns;
mod shape_rules;
mod shapes;
mod support;
mod tape;
mod typed_slices;
mod typed_tensor;
mod opening_example;
