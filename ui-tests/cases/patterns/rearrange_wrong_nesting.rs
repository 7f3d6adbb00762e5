// Says: `(b h d)`, `Prod<Prod<b, h>, d>`
use dimwise::prelude::*;

dims! { Batch, Head, HeadDim = 4 }

fn main() {
    let heads = Float::ones((Prod(Batch(2), Prod(Head(3), HeadDim)),), &Cpu);
    let _y = rearrange!("(b h d) -> b h d", heads);
}
