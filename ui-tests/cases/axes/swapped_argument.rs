// Says: `(Batch, Seq)`, `(Seq, Batch)`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn forward(_x: &Tensor<Float, (Batch, Seq)>) {}

fn main() {
    forward(&Float::ones((Seq(2), Batch(2)), &Cpu));
}
