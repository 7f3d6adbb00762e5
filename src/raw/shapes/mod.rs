//! Ops that move elements about without looking at them.

mod diagonal;
mod join;
mod layout;
mod pad;
mod reorder;
mod repeat;
mod reshape;
mod scalar_axis;
mod split;
mod strided;

pub use pad::PadMode;
