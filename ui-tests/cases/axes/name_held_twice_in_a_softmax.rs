// Says: `(Batch, Seq, Seq)`, `NameMustBeUniqueIn`
use dimwise::prelude::*;

dims! { Batch, Seq, Key }

fn main() {
    let scores = Float::ones((Batch(2), Seq(3), Seq(3)), &Cpu);
    let _ = scores.softmax(Seq);
}
