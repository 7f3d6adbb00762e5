// Says: `(Batch, Out)`, `(Out, Batch)`
use dimwise::prelude::*;

dims! { Batch, Hidden, Out }

fn main() {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    let weight = Float::ones((Hidden(3), Out(2)), &Cpu);
    let mut total = Float::zeros((Out(2), Batch(2)), &Cpu);
    total.addmm_(&x, &weight, 1.0, 1.0);
}
