use dimwise::prelude::*;

dims! { Batch, Seq }

fn reduced_rank<D: Axes>(x: &Tensor<Float, D>) -> usize {
    x.sum(Last).rank()
}

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    assert_eq!(reduced_rank(&x), 1);
}
