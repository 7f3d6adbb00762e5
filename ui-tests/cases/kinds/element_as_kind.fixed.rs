use dimwise::prelude::*;

dims! { Batch }

fn main() {
    let _: Option<Tensor<Float, (Batch,)>> = None;
}
