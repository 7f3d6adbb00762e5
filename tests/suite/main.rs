//! The behaviour of the public API, as modules of one binary.

mod constructors;
mod custom_ops;
mod derivatives;
mod every_op;
mod factorisations;
mod io;
mod layering;
mod layers;
mod lazy;
mod linalg;
mod maths;
mod messages;
mod modules;
mod nn;
mod opening_example;
mod optimizers;
mod panics;
mod patterns;
mod programs;
mod quantized;
mod shape_rules;
mod shapes;
mod support;
mod tape;
mod typed_slices;
mod typed_tensor;
