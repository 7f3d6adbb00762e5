// Says: `Rgb`, `2 elements`
use dimwise::prelude::*;

dims! { Batch, Rgb = 3 }

fn main() {
    let x = Float::ones((Batch(2), Rgb), &Cpu);
    let _ = x.narrow(Rgb, Const::<2>, Const::<2>);
}
