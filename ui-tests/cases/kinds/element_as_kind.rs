// Says: `f32`, `Float`
use dimwise::prelude::*;

dims! { Batch }

fn forward(_x: &Tensor<f32, (Batch,)>) {}

fn main() {}
