// Says: `Channel`, `Rgb`
use dimwise::{nn::Conv2d, prelude::*};

dims! { Batch, Rgb = 3, Height, Width, Channel }

fn main() {
    let images = Float::ones((Batch(2), Rgb, Height(4), Width(4)), &Cpu);
    let conv = Conv2d::new(Channel(3), Channel(8), 3, ConvOptions::new(), &mut Rng::new(0), &Cpu);
    let _ = conv.forward(&images);
}
