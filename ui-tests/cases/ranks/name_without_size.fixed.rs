use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let _ = Float::zeros((Batch(2), Seq(3)), &Cpu);
}
