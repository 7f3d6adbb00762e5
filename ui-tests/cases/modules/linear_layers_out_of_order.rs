// Says: `Inner`, `(Batch, Seq, Hidden)`
use dimwise::{nn::Linear, prelude::*};

dims! { Batch, Seq, Hidden, Inner }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let up = Linear::new(Hidden(8), Inner(4), &mut Rng::new(0), &Cpu);
    let down = Linear::new(Inner(4), Hidden(8), &mut Rng::new(0), &Cpu);
    let _ = {
        drop(up);
        down.forward(&x).gelu() + &x
    };
}
