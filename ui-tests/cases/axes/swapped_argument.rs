// Says: `(Batch, Seq)`, `(Seq, Batch)`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn forward(_x: &Tensor<Float, (Batch, Seq)>) {}

fn main() {
    let x = Float::ones((Seq(2), Batch(2)), &Cpu);
    forward(&x);
}
