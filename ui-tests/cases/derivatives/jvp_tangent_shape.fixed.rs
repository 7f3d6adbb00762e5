use dimwise::{autograd::jvp, prelude::*};

dims! { Batch, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    jvp(|x| x.exp(), &x, &x).map(drop).unwrap();
}
