//! The few ops that drive a device and are recorded on the tape, each with a rule in `autograd`.
//!
//! Axes here are positions from the front that the caller has checked. Kinds, devices and sizes are checked here.

mod alike;
mod batch_norm;
mod elementwise;
#[cfg(feature = "linalg")]
mod factor;
mod fast;
mod index;
mod launch;
mod matmul;
mod random;
mod reduce;
mod update;
mod view;
mod write;

pub(crate) use batch_norm::{BatchNormOp, Moments};
pub(crate) use elementwise::{Elementwise, map, map_taking};
#[cfg(feature = "linalg")]
pub(crate) use factor::{Decomposed, FactorOp, Lu, Solver};
pub(crate) use fast::{FastComposite, fast};
pub(crate) use launch::{Outputs, offer};
pub(super) use launch::{allocate, launch};
pub(crate) use reduce::AxisSet;
pub(crate) use update::update;
pub(crate) use write::Write;
