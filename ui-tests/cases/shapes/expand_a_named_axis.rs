// Says: `Batch`, `Seq`
use dimwise::prelude::*;

dims! { Batch, Seq, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(1), Rgb), &Cpu);
    let _ = x.expand((Seq(5), Rgb));
}
