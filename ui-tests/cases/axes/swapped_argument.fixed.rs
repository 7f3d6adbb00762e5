use dimwise::prelude::*;

dims! { Batch, Seq }

fn forward(_x: &Tensor<Float, (Batch, Seq)>) {}

fn main() {
    let x = Float::ones((Batch(2), Seq(2)), &Cpu);
    forward(&x);
}
