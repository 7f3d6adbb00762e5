// Says: `Cpu`, `Meta`
use dimwise::{nn::Linear, prelude::*};

fn main() {
    let layer = Linear::new(Dyn(3), Dyn(4), &mut Rng::new(0), &Meta);
    let x = Float::ones((Dyn(3),), &Cpu);
    let _ = layer.forward(&x);
}
