//! Ops that read and write at positions which come from a tensor. Those are data, so a bad one is an `Err`.

mod advanced;
mod gather;
mod mask;
mod scatter;

pub use advanced::Indices;
