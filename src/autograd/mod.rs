//! Walking the tape backwards.

mod backward;
mod gradients;
mod rules;
mod walk;

pub use backward::GradOptions;
pub use gradients::Gradients;
