// Says: `Dev`, `Cpu`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn shift<Dev: Device>(x: &Tensor<Float, (Batch, Seq), Dev>) {
    let _ = x + Float::ones(x.dims(), &Cpu);
}

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    shift(&x);
}
