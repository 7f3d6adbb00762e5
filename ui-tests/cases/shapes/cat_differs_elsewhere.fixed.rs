use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let y = Float::ones((Batch(2), Seq(1), Hidden(8)), &Cpu);
    let _ = cat((&x, &y), Seq);
}
