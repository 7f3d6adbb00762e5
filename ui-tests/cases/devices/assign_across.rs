// Says: `Cpu`, `Meta`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let mut y = Float::ones((Batch(2), Seq(3)), &Meta);
    y *= x;
}
