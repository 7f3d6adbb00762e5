use dimwise::prelude::*;

dims! { Batch, Seq, Hidden, Head, HeadDim }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let _ = x.reshape((Batch, Seq, Head, HeadDim(4)));
}
