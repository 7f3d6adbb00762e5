// Says: `Result`
use dimwise::prelude::*;

dims! { Seq }

fn main() {
    let loaded = Float::from_vec(vec![1.0, 2.0], (Seq(2),), &Cpu);
    let _total = einsum!("s->", loaded);
}
