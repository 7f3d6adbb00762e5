use dimwise::prelude::*;

dims! { Batch, Head, Seq, Hidden }

fn main() {
    let left = Float::ones((Batch(2), Seq(4), Hidden(3)), &Cpu);
    let right = Float::ones((Batch(2), Hidden(3), Seq(4)), &Cpu);
    let _ = left.matmul(&right);
}
