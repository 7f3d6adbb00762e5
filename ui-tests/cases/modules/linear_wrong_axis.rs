// Says: `Batch`, `Hidden`
use dimwise::{nn::Linear, prelude::*};

dims! { Batch, Hidden }

fn main() {
    let layer = Linear::new(Hidden(3), Dyn(4), &mut Rng::new(0), &Cpu);
    let _ = layer.forward(&Float::ones((Hidden(3), Batch(2)), &Cpu));
}
