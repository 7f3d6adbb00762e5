// Says: `Batch`, `(Batch(2),)`
// Repeated: the compiler checks the argument, and then the type of the result.
use dimwise::prelude::*;

dims! { Batch }

fn main() {
    let _ = Float::zeros(Batch(2), &Cpu);
}
