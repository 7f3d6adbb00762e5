// Says: `Vocab`, `indices`
use dimwise::prelude::*;

dims! { Seq, Vocab }

fn main() {
    let (x, index) = (Float::zeros((Vocab(9),), &Cpu), Int::zeros((Seq(5),), &Cpu));
    let _ = x.index((&index, &index)).unwrap();
}
