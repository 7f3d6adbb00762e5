use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(2), Rgb), &Cpu);
    let y = x.to_int();
    let _ = cat([&x, &y.to_float()], Batch);
}
