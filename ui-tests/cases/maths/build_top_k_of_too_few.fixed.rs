use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let pixels = Float::ones((Batch(2), Rgb), &Cpu);
    let _ = pixels.topk(Const::<2>, Rgb);
}
