//! Each op name as a call on `DynTensor` and as a typed call, one file a family.

mod binary;
mod complex;
mod creation;
mod einops;
mod factorisations;
mod grids;
mod indexing;
mod layers;
mod linalg;
mod losses;
mod networks;
mod reductions;
mod shape_forms;
mod shapes;
mod signals;
pub mod special;
mod statistics;
mod unary;
mod windows;

use crate::call::{Call, Outcome, Stop};

type Mapping = fn(&Call) -> Outcome;

/// Each gives `Stop::Unknown` for another file's op. The first that knows an op serves it.
#[rustfmt::skip]
const DYNAMIC: &[Mapping] = &[
    binary::dynamic,
    complex::dynamic,
    creation::dynamic,
    einops::dynamic,
    grids::dynamic,
    factorisations::dynamic,
    indexing::dynamic,
    losses::dynamic,
    layers::dynamic,
    linalg::dynamic,
    networks::dynamic,
    reductions::dynamic,
    shape_forms::dynamic,
    shapes::dynamic,
    signals::dynamic,
    statistics::dynamic,
    special::dynamic,
    unary::dynamic,
    windows::dynamic,
];

/// Only the ops in `cases/` need one of these.
#[rustfmt::skip]
const TYPED: &[Mapping] = &[
    binary::typed,
    einops::typed,
    indexing::typed,
    losses::typed,
    layers::typed,
    linalg::typed,
    reductions::typed,
    shapes::typed,
    unary::typed,
];

pub fn dynamic(call: &Call) -> Outcome {
    first_known(DYNAMIC.iter().map(|dynamic| dynamic(call)))
}

pub fn typed(call: &Call) -> Outcome {
    first_known(TYPED.iter().map(|typed| typed(call)))
}

fn first_known(mut outcomes: impl Iterator<Item = Outcome>) -> Outcome {
    outcomes.find(|outcome| !matches!(outcome, Err(Stop::Unknown))).unwrap_or(Err(Stop::Unknown))
}
