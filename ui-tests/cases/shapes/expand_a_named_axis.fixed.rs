use dimwise::prelude::*;

dims! { Batch, Seq, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(1), Rgb), &Cpu);
    let _ = x.with_axis(Batch, One).expand((Seq(5), Rgb));
}
