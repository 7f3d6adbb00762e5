// Says: `Batch`, `Seq`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let mut row = Float::ones((Seq(3),), &Cpu);
    row.assign(&x);
}
