// Says: `Rgb`, `(Batch, Rgb, Height, Width)`
use dimwise::{nn::LayerNorm, prelude::*};

dims! { Batch, Rgb = 3, Height, Width }

fn main() {
    let images = Float::ones((Batch(2), Rgb, Height(4), Width(4)), &Cpu);
    let _ = LayerNorm::new(Rgb, &Cpu).forward(&images);
}
