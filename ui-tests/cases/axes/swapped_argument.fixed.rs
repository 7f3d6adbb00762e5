use dimwise::prelude::*;

dims! { Batch, Seq }

fn forward(_x: &Tensor<Float, (Batch, Seq)>) {}

fn main() {
    forward(&Float::ones((Batch(2), Seq(2)), &Cpu));
}
