// Says: `ConvOptions`
use dimwise::{nn::Conv2d, prelude::*};

dims! { Rgb = 3, Channel }

fn main() {
    let _ = Conv2d::new(Rgb, Channel(8), 3, 1, &mut Rng::new(0), &Cpu);
}
