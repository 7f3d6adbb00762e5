// Says: `Seq`, `Batch`
use dimwise::prelude::*;

dims! { Batch, Seq, Vocab }

fn main() {
    let (x, index) = (Float::zeros((Vocab(9),), &Cpu), Int::zeros((Seq(5),), &Cpu));
    let values = Float::ones((Batch(5),), &Cpu);
    let _ = x.scatter(Vocab, &index, &values).unwrap();
}
