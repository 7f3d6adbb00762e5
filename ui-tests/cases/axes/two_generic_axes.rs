// Says: `(A,)`, `(B,)`
use dimwise::prelude::*;

dims! { Batch }

fn add<A: Dim, B: Dim>(a: &Tensor<Float, (A,)>, b: &Tensor<Float, (B,)>) {
    let _ = a + b;
}

fn main() {
    let x = Float::ones((Batch(2),), &Cpu);
    add(&x, &x);
}
