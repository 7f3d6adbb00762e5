use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let limits = Float::ones((Batch(2),), &Cpu);
    let _ = x.lt(limits.slice(s![.., None]));
}
