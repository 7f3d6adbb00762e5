// Says: `Int`, `float`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let ids = Int::ones((Batch(2), Seq(3)), &Cpu);
    let _ = ids.clamp(0, 0.5);
}
