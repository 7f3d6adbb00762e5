//! Looking at a program: printing and comparing tensors, profiles, and the search for anomalies.

pub(crate) mod anomaly;
mod close;
mod display;
pub(crate) mod profile;

pub use close::{Tolerance, assert_close};
