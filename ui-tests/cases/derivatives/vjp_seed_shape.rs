// Says: `Batch`, `Hidden`
use dimwise::{autograd::vjp, prelude::*};

dims! { Batch, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    vjp(|x| x.sum(Hidden), &x, &x.sum(Batch)).map(drop).unwrap();
}
