use dimwise::prelude::*;

dims! { Head, HeadDim = 64 }

fn main() {
    let x = Float::ones((Prod(Head(2), HeadDim),), &Cpu);
    let y = Float::ones((Prod(Head(2), HeadDim),), &Cpu);
    let _ = x + y;
}
