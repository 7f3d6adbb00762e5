// Says: `not a shape`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(4)), &Cpu);
    let _ = x.expand((3, 2, 4));
}
