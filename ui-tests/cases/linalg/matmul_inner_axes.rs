// Says: `(Batch, Hidden)`, `(Out, Hidden)`
use dimwise::prelude::*;

dims! { Batch, Hidden, Out }

fn main() {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    let weight = Float::ones((Out(3), Hidden(3)), &Cpu);
    let _ = x.matmul(&weight);
}
