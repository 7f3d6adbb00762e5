// Says: `Channel`, `Seq`
use dimwise::{nn::BatchNorm, prelude::*};

dims! { Batch, Channel, Seq }

fn main() {
    let norm = BatchNorm::new(Channel(8), &Cpu);
    let x = Float::ones((Batch(2), Seq(8), Channel(8)), &Cpu);
    let _ = norm.forward(&x);
}
