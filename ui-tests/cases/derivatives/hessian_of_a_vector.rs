// Says: `Batch`, `rank 0`
use dimwise::{autograd::hessian, prelude::*};

dims! { Batch, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    hessian(|x| x.sum(Hidden), &x).map(drop).unwrap();
}
