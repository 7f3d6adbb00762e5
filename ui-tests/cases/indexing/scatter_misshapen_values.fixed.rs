use dimwise::prelude::*;

dims! { Seq, Vocab }

fn main() {
    let (x, index) = (Float::zeros((Vocab(9),), &Cpu), Int::zeros((Seq(5),), &Cpu));
    let values = Float::ones((Seq(5),), &Cpu);
    let _ = x.scatter(Vocab, &index, &values).unwrap();
}
