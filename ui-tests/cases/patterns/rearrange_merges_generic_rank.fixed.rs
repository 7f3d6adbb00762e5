use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn flatten(x: &Tensor<Float, (Batch, Seq, Hidden)>) {
    let _rows = rearrange!("... d -> (...) d", x);
}

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    flatten(&x);
}
