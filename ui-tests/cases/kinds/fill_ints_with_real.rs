// Says: `Int`, `float`
use dimwise::prelude::*;

dims! { Batch }

fn main() {
    let _ = Int::full((Batch(2),), 0.5, &Cpu);
}
