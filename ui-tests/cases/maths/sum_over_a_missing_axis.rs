// Says: `Hidden`, `Batch`, `Seq`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let _ = x.sum(Hidden);
}
