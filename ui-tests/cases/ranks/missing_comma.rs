// Says: `Batch`, `(Batch(2),)`
use dimwise::prelude::*;

dims! { Batch }

fn main() {
    let _ = Float::zeros(Batch(2), &Cpu);
}
