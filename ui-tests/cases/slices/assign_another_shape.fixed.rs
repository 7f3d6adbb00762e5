use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let mut x = Float::ones((Batch(2), Seq(3)), &Cpu);
    x.slice_assign(s![.., 0], &Float::zeros((Batch(2),), &Cpu));
}
