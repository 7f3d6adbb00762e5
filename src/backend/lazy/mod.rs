//! The device that records calls, and runs them on another device when a result is read.
//!
//! [`record`] turns each call of the seam into a [`call::Call`] on immutable [`value::Value`]s, in a flat
//! [`graph::Pending`] list. A read cuts out the calls that it needs. [`plan`] looks their structure up, or has [`fuse`]
//! merge them into kernels, and [`run`] gives those to the inner device, freeing and reusing buffers as it goes.

mod call;
mod compose;
mod device;
mod fuse;
mod graph;
mod listing;
mod plan;
mod record;
mod reserve;
mod run;
mod stream;
mod value;

pub use device::{Lazy, LazyStats};
pub use listing::Listing;
