// Says: `Rgb`, `2 equal chunks`
use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(2), Rgb), &Cpu);
    let _ = x.chunk(Const::<2>, Rgb);
}
