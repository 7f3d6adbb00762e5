// Says: `Const<5>`, `position 6`
use dimwise::prelude::*;

dims! { Rgb = 3 }

fn main() {
    let x = Float::ones((Rgb, Const::<5>), &Cpu);
    let _ = x.slice(s![.., 2..6]);
}
