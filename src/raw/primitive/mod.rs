//! The few ops from which all others are made. Each stands with its rules, and every call passes through [`bind`].
//!
//! Axes here are positions from the front that the caller has checked. Kinds, devices and sizes are checked here.

mod alike;
mod batch_norm;
mod bind;
mod elementwise;
#[cfg(feature = "linalg")]
pub(super) mod factor;
mod fast;
#[cfg(feature = "fft")]
mod fourier;
mod identity;
mod index;
mod join;
mod launch;
mod map;
mod matmul;
mod products;
mod random;
mod recompute;
mod reduce;
mod reshape;
mod scan;
mod sort;
mod update;
mod window;

pub(crate) use batch_norm::BatchNormOp;
pub(crate) use bind::{Primitive, Results, Rules, bind};
use bind::{bind_one, needs_rules, one, rules};
pub(crate) use elementwise::{Elementwise, map, map_taking};
pub(crate) use fast::fast;
#[cfg(feature = "fft")]
pub(super) use fourier::fourier;
pub(super) use launch::allocate;
use launch::{computed_as, launch};
pub(super) use recompute::Recomputed;
pub(crate) use reduce::AxisSet;
pub(crate) use update::update;
pub(crate) use window::Write;
