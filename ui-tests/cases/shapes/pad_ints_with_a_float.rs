// Says: `Int`, `float`
use dimwise::prelude::*;

dims! { Seq }

fn main() {
    let x = Int::ones((Seq(5),), &Cpu);
    let _ = x.pad_constant(Seq, 1, 1, 0.5);
}
