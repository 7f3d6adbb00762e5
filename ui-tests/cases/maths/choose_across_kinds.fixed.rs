use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let ids = Int::ones((Batch(2), Seq(3)), &Cpu);
    let mask = Bool::ones((Batch(2), Seq(3)), &Cpu);
    let _ = mask.if_else(&x, ids.to_float());
}
