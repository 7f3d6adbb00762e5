use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let _ = x.gt(0.0).if_else(&x, 0.0);
}
