// Says: `Dyn(5)`
use dimwise::prelude::*;

dims! { Batch, Seq, Key }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let _ = x.with_axis(Seq, 3);
}
