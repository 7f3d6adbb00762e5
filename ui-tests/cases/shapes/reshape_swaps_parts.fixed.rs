use dimwise::prelude::*;

dims! { Seq, Head, HeadDim }

fn main() {
    let x = Float::ones((Seq(2), Prod(Head(2), HeadDim(2))), &Cpu);
    let _ = x.reshape((Seq, Head, HeadDim));
}
