// Says: `Rgb`, `not 1`
use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(2), Rgb), &Cpu);
    let _ = x.squeeze(Last);
}
