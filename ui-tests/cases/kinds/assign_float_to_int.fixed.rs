use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let mut ids = Int::ones((Batch(2), Seq(3)), &Cpu);
    ids += x.to_int();
}
