use dimwise::{nn::Linear, prelude::*};

fn main() {
    let layer = Linear::new(Dyn(3), Dyn(4), &mut Rng::new(0), &Meta);
    let x = Float::ones((Dyn(3),), &Meta);
    let _ = layer.forward(&x);
}
