//! Ops that read and write at positions which come from a tensor.
//!
//! Indices stay on their device, so that a device which works late can also report a bad one late.

mod counts;
mod gather;
mod mask;
mod positions;
mod scatter;
mod slice;
mod window;

pub use scatter::ScatterReduce;
