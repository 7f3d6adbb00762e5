// Says: `(Batch, Seq)`, `(Batch, One)`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let mut total = Float::zeros((Batch(2), One), &Cpu);
    total += x;
}
