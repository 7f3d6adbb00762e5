use dimwise::prelude::*;

dims! { Batch, Rgb = 3, Channel, Height, Width }

fn main() {
    let images = Float::ones((Batch(1), Rgb, Height(8), Width(8)), &Cpu);
    let weight = Float::ones((Channel(3), Rgb, Const::<3>, Const::<3>), &Cpu);
    let _ = images.conv2d(&weight, None, ConvOptions::new());
}
