// Says: `(Batch, Seq, Hidden)`, `Inner`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden, Inner }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(4)), &Cpu);
    let pooled = x.mean(Inner);
    let _: Tensor<Float, (Batch,)> = (&pooled * &pooled).sum(Hidden);
}
