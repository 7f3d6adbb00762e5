// Says: `Seq`, `Hidden`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let mask = Bool::ones((Batch(2), Seq(5)), &Cpu);
    let _ = x.masked_fill(&mask, 0.0);
}
