// Says: `D`, `s![..., 1..3]`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn first<D: Axes>(x: &Tensor<Float, D>) {
    let _ = x.slice(s![0]);
}

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    first(&x);
}
