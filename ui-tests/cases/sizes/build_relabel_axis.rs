// Says: `Const<5>`, `HeadDim`, `64`
use dimwise::prelude::*;

dims! { Seq, HeadDim = 64, Rgb = 3 }

fn main() {
    let x = Float::ones((Rgb, Const::<5>), &Cpu);
    let _ = x.with_axis(Last, HeadDim);
}
