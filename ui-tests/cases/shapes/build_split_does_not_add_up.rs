// Says: `Rgb`, `add up to 4`
use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(2), Rgb), &Cpu);
    let _ = x.split((Const::<2>, Const::<2>), Rgb);
}
