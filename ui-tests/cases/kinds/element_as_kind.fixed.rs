use dimwise::prelude::*;

dims! { Batch }

fn forward(_x: &Tensor<Float, (Batch,)>) {}

fn main() {
    forward(&Float::ones((Batch(2),), &Cpu));
}
