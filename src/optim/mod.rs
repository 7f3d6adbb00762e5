//! Optimisers, learning-rate schedules and batches. The algorithms and their defaults are PyTorch's.
//!
//! Each optimiser updates a parameter in one pass, in place, and a step happens whole or not at all. The state is at
//! least f32, and a half-precision parameter is trained through an f32 master copy, so small updates are not rounded away.
//!
//! ```
//! use dimwise::{nn::Param, optim::AdamW, prelude::*};
//!
//! let mut w = Param::new(tensor![5.0, -3.0]);
//! let mut optimizer = AdamW::new(0.1).weight_decay(0.0);
//! for _ in 0..300 {
//!     let gradients = (&w - 1.0).square().sum_all().backward()?;
//!     optimizer.step(&mut w, &gradients)?;
//! }
//! assert_close!(w, tensor![1.0, 1.0], atol = 1e-3);
//! # Ok::<(), dimwise::Error>(())
//! ```

mod adagrad;
mod adam;
mod batches;
mod group;
mod lbfgs;
mod lion;
mod loss_scaler;
mod muon;
mod optimizer;
mod rmsprop;
mod schedule;
mod sgd;
mod shard;
mod state;
mod step;

pub use adagrad::Adagrad;
pub use adam::{Adam, AdamW};
pub use batches::Batches;
pub use group::Group;
pub use lbfgs::{Fit, Lbfgs, Stopped};
pub use lion::Lion;
pub use loss_scaler::LossScaler;
pub use muon::Muon;
pub use optimizer::Optimizer;
pub use rmsprop::RmsProp;
pub use schedule::Schedule;
pub use sgd::Sgd;
pub use shard::Shard;
