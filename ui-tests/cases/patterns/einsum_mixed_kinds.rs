// Says: `Float`, `Int`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let ids = Int::ones((Batch(2), Seq(3)), &Cpu);
    let _y = einsum!("b s h, b s -> h", x, ids);
}
