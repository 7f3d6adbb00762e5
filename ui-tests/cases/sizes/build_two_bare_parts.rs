// Says: `Prod<Head, Key>`
use dimwise::prelude::*;

dims! { Batch, Seq, Key, Head }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let _ = x.with_axis(Seq, Prod(Head, Key));
}
