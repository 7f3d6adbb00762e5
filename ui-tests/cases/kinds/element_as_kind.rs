// Says: `f32`, `Float`
use dimwise::prelude::*;

dims! { Batch }

fn main() {
    let _: Option<Tensor<f32, (Batch,)>> = None;
}
