// Says: `(Seq, Seq)`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let _ = x.rot90(1, Seq, Seq);
}
