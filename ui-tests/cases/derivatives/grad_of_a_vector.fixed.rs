use dimwise::{
    autograd::{GradOptions, grad},
    prelude::*,
};

dims! { Batch, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu).requires_grad();
    grad(&x.sum_all(), &x, GradOptions::new()).map(drop).unwrap();
}
