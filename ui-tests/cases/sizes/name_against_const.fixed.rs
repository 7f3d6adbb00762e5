use dimwise::prelude::*;

dims! { Rgb = 3 }

fn main() {
    let pixel = Float::ones((Rgb,), &Cpu);
    let _ = pixel * tensor![0.3, 0.6, 0.1].with_axis(Last, Rgb);
}
