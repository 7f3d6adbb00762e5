use dimwise::{nn::Conv2d, prelude::*};

dims! { Batch, Rgb = 3, Channel, Height, Width }

fn main() {
    let conv = Conv2d::new(Rgb, Channel(8), 3, ConvOptions::new(), &mut Rng::new(0), &Cpu);
    let images = Float::ones((Batch(2), Rgb, Height(5), Width(5)), &Cpu);
    let _ = conv.forward(&images);
}
