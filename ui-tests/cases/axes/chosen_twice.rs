// Says: `(Batch, Seq, Hidden)`, `twice`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(4)), &Cpu);
    let _ = x.sum((Hidden, Last));
}
