use dimwise::prelude::*;

dims! { Rgb = 3, Channel, Height, Width }

fn main() {
    let image = Float::ones((One, Rgb, Height(8), Width(8)), &Cpu);
    let weight = Float::ones((Channel(4), Rgb, Dyn(3), Dyn(3)), &Cpu);
    let _ = image.conv2d(&weight, None, ConvOptions::new());
}
