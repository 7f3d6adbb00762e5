use dimwise::prelude::*;

dims! { Seq, Vocab, Hidden }

fn main() {
    let table = Float::ones((Vocab(9), Hidden(8)), &Cpu);
    let ids = Float::ones((Seq(5),), &Cpu);
    let _ = ids.to_int().embedding(&table).unwrap();
}
