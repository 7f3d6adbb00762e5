use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(4)), &Cpu);
    let _ = x.expand((Dyn(3), Batch(2), Seq(4)));
}
