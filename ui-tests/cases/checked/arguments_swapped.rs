// Says: `(Batch, Seq, Hidden)`, `(Seq, One)`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

type Activations = Tensor<Float, (Batch, Seq, Hidden)>;

#[checked]
fn pool(x: &Activations, weights: &Tensor<Float, (Seq, One)>) -> Tensor<Float, (Batch, Hidden)> {
    let weighted = x * weights;
    weighted.sum(Seq)
}

fn main() {
    let (x, weights) = (Float::ones((Batch(2), Seq(2), Hidden(2)), &Cpu), Float::ones((Seq(2), One), &Cpu));
    let _ = pool(&weights, &x).sum(Hidden);
}
