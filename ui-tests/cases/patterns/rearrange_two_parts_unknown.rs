// Says: `only one part`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let _y = rearrange!("b s (n h d) -> n b h s d", x, n = Const::<2>);
}
