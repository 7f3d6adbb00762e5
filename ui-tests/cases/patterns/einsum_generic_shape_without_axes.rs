// Says: `D: Axes`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn norm<D: Dims>(x: &Tensor<Float, D>) -> Tensor<Float, ()> {
    einsum!("... d, ... d ->", x, x)
}

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let _y = norm(&x);
}
