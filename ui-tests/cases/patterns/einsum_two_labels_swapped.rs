// Says: `Batch`, `Seq`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let _y = einsum!("b s h, s b h -> b", x, &x * 2.0);
}
