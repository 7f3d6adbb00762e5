// Says: `Head, HeadDim`, `HeadDim, Head`
use dimwise::prelude::*;

dims! { Head, HeadDim = 64 }

fn main() {
    let x = Float::ones((Prod(Head(2), HeadDim),), &Cpu);
    let y = Float::ones((Prod(HeadDim, Head(2)),), &Cpu);
    let _ = x + y;
}
