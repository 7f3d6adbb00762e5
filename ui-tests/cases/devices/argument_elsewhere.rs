// Says: `Meta`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn forward(_x: &Tensor<Float, (Batch, Seq)>) {}

fn main() {
    let y = Float::ones((Batch(2), Seq(3)), &Meta);
    forward(&y);
}
