// Says: `{float}`, `Height(32)`
use dimwise::prelude::*;

dims! { Batch, Rgb = 3, Height, Width }

fn main() {
    let images = Float::ones((Batch(2), Rgb, Height(4), Width(4)), &Cpu);
    let _ = images.interpolate(2.0, Interpolation::Nearest);
}
