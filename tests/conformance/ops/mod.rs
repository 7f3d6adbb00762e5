//! Each op name as a call on `DynTensor` and as a typed call, one file a family.

mod binary;
mod einops;
mod indexing;
mod layers;
mod linalg;
mod reductions;
mod shapes;
mod unary;

use crate::call::{Call, Outcome, Stop};

type Mapping = fn(&Call) -> Outcome;

/// Each family's `dynamic` and `typed`. They give `Stop::Unknown` for another family's op.
const FAMILIES: &[[Mapping; 2]] = &[
    [binary::dynamic, binary::typed],
    [einops::dynamic, einops::typed],
    [indexing::dynamic, indexing::typed],
    [layers::dynamic, layers::typed],
    [linalg::dynamic, linalg::typed],
    [reductions::dynamic, reductions::typed],
    [shapes::dynamic, shapes::typed],
    [unary::dynamic, unary::typed],
];

pub fn dynamic(call: &Call) -> Outcome {
    first_known(FAMILIES.iter().map(|[dynamic, _]| dynamic(call)))
}

pub fn typed(call: &Call) -> Outcome {
    first_known(FAMILIES.iter().map(|[_, typed]| typed(call)))
}

fn first_known(mut outcomes: impl Iterator<Item = Outcome>) -> Outcome {
    outcomes.find(|outcome| !matches!(outcome, Err(Stop::Unknown))).unwrap_or(Err(Stop::Unknown))
}
