//! Runs scalar programs a tile at a time, one SIMD routine after another, while the tile is in the nearest cache.

mod evaluator;
mod operation;
mod plan;
mod prefetch;
mod routine;

pub(super) use evaluator::{Evaluator, Launch, input_layouts};
pub(super) use plan::{Instruction, Origin, Plan};
pub(super) use routine::{Value, compute_type};
