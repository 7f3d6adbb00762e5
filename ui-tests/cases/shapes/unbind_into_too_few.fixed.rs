use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(2), Rgb), &Cpu);
    let [_red, _green, _blue] = x.unbind(Rgb);
}
