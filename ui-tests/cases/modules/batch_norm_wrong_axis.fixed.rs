use dimwise::{nn::BatchNorm, prelude::*};

dims! { Batch, Channel, Seq }

fn main() {
    let norm = BatchNorm::new(Channel(8), &Cpu);
    let x = Float::ones((Batch(2), Channel(8), Seq(8)), &Cpu);
    let _ = norm.forward(&x);
}
