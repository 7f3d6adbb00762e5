use dimwise::prelude::*;

dims! { Seq }

fn pool<T: Resizable>(x: &Tensor<Float, (T,)>) {
    let _pooled = reduce!("(t 2) -> t", x, max);
}

fn main() {
    pool(&Float::ones((Seq(4),), &Cpu));
}
