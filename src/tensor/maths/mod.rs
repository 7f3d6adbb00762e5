//! Elementwise maths, reductions and sorting.
//!
//! Like methods are declared in tables. A bound or a constant check that a user can fail is written in the table, and
//! reaches the macro as one `tt`: the compiler then quotes that line alone, and not the macro and its whole invocation.

/// A doc example from its lines, for the tables of like methods in these modules.
macro_rules! example {
    ($($line:expr),+ $(,)?) => {
        concat!(
            "\n```\n# use dimwise::prelude::*;\n",
            $($line, "\n",)+
            "# Ok::<(), dimwise::Error>(())\n```"
        )
    };
}

mod activation;
mod along_axis;
mod binary;
mod choice;
mod convert;
mod counting;
mod distance;
mod division;
mod fake_quantize;
mod floats;
mod formulas;
mod in_place;
mod integers;
mod polynomial;
mod reduction;
mod samples;
mod special;
mod statistics;
mod unary;

pub use choice::CommonKind;
pub use convert::Precision;

use super::{Tensor, or_panic};
use crate::backend::Device;
use crate::base::{Kind, Result};
use crate::raw::DynTensor;
use crate::shape::Dims;

/// Gives types to values and their positions, or panics with the core's error.
#[track_caller]
fn wrap_pair<K: Kind, I: Kind, D: Dims, Dev: Device>(
    result: Result<(DynTensor, DynTensor)>,
    dims: D,
) -> (Tensor<K, D, Dev>, Tensor<I, D, Dev>) {
    let (values, positions) = or_panic(result);
    (Tensor::typed(values, dims), Tensor::typed(positions, dims))
}
