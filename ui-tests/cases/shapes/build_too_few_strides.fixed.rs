use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(2), Rgb), &Cpu);
    let _ = x.as_strided((Dyn(2), Dyn(2)), [1, 1], 0);
}
