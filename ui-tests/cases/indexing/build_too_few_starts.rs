// Says: `2 starts`
use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(2), Rgb), &Cpu);
    let _ = x.dynamic_slice(&tensor![0], (One, One)).unwrap();
}
