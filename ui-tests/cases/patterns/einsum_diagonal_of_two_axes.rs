// Says: `Seq`, `Key`
use dimwise::prelude::*;

dims! { Seq, Key }

fn main() {
    let pair = Float::ones((Seq(3), Key(3)), &Cpu);
    let _trace = einsum!("ii->", pair);
}
