// Says: `(Batch, Seq)`, `(Dyn,)`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let bias = Float::ones((Dyn(3),), &Cpu);
    let _ = x + bias;
}
