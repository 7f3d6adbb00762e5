use dimwise::{autograd::hessian, prelude::*};

dims! { Batch, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    hessian(|x| x.sum_all(), &x).map(drop).unwrap();
}
