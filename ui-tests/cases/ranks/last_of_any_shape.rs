// Says: `D`, `Last`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn width<D: Dims>(x: &Tensor<Float, D>) -> usize {
    x.size(Last)
}

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    assert_eq!(width(&x), 3);
}
