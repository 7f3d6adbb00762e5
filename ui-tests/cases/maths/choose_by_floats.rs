// Says: `Bool`, `Float`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let _ = x.if_else(&x, 0.0);
}
