// Says: `Cpu`, `Meta`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let y = Float::ones((Batch(2), Seq(3)), &Meta);
    let _ = x + y;
}
