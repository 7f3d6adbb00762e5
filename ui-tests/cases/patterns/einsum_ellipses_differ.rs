// Says: `(Batch, Seq)`, `(Batch, Key)`
use dimwise::prelude::*;

dims! { Batch, Seq, Key, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let keys = Float::ones((Batch(2), Key(4), Hidden(8)), &Cpu);
    let _y = einsum!("... h, ... h -> ...", x, keys);
}
