// Says: `Hidden`, `Prod<h, d>`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let _y = rearrange!("b s (h d) -> b h s d", x);
}
