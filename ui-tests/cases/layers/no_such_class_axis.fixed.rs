use dimwise::prelude::*;

dims! { Batch, Hidden, Vocab }

fn main() {
    let logits = Float::ones((Batch(4), Vocab(9)), &Cpu);
    let ids = Int::zeros((Batch(4),), &Cpu);
    let _ = cross_entropy(&logits, &ids, Vocab);
}
