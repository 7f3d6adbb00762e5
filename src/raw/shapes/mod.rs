//! Ops that move elements about without looking at them.

mod broadcast;
mod diagonal;
mod grid;
mod join;
mod layout;
mod pad;
mod reorder;
mod repeat;
mod reshape;
mod scalar_axis;
mod sharing;
mod shuffle;
mod split;
mod strided;
mod windows;

pub use pad::PadMode;
pub(super) use sharing::Sharing;
