// Says: `Rgb`, `size can change`
use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let mut x = Float::ones((Batch(2), Rgb), &Cpu);
    let rows = x.clone();
    x.append_(&rows, Rgb);
}
