use dimwise::{nn::Linear, prelude::*};

dims! { Pixel, Hidden }

fn main() {
    let layer = Linear::new(Pixel(4), Hidden(8), &mut Rng::new(0), &Cpu);
    let _ = layer.forward(&Float::ones((Pixel(4),), &Cpu));
}
