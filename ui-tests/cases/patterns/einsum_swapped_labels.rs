// Says: `Seq`, `Key`
use dimwise::prelude::*;

dims! { Batch, Seq, Key, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let keys = Float::ones((Batch(2), Key(4), Hidden(8)), &Cpu);
    let scores = einsum!("b q h, b k h -> b q k", x, keys);
    let _mixed: Tensor<Float, (Batch, Seq, Hidden)> = einsum!("b k q, b k h -> b q h", scores, keys);
}
