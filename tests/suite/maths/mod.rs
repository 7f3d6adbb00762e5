//! Elementwise maths and reductions, where the conformance cases do not reach.

mod conversions;
mod elementwise;
mod gradients;
mod reductions;
mod statistics;

type Vector = dimwise::Tensor<dimwise::Float, dimwise::Rank1>;

/// The message of the error that `result` must be.
#[track_caller]
fn message<T: std::fmt::Debug>(result: dimwise::Result<T>) -> String {
    result.unwrap_err().to_string()
}
