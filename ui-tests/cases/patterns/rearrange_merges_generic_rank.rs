// Says: `whose rank is generic`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn flatten<D: Axes>(x: &Tensor<Float, D>) {
    let _rows = rearrange!("... d -> (...) d", x);
}

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    flatten(&x);
}
