use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let ids = Int::ones((Batch(2), Seq(3)), &Cpu);
    let _ = x.to_int().eq(&ids);
}
