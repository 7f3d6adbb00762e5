// Says: `Batch`, `Seq`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let mask = Bool::ones((Batch(2), Seq(3)), &Cpu);
    let limits = Float::ones((Batch(2),), &Cpu);
    let _ = mask.if_else(&limits, 0.0);
}
