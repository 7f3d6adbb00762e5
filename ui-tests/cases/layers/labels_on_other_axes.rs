// Says: `(Seq, Batch)`, `(Batch, Seq)`
use dimwise::prelude::*;

dims! { Batch, Seq, Vocab }

fn main() {
    let logits = Float::ones((Batch(4), Seq(4), Vocab(9)), &Cpu);
    let ids = Int::zeros((Seq(4), Batch(4)), &Cpu);
    let _ = cross_entropy(&logits, &ids, Vocab);
}
