use dimwise::prelude::*;

dims! { Batch, Seq }

fn lookup(_ids: &Tensor<Int, (Batch, Seq)>) {}

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    lookup(&x.to_int());
}
