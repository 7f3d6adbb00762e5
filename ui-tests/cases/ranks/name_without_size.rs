// Says: `Batch`, `size`
// Repeated: the compiler checks the argument, and then the type of the result.
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let _ = Float::zeros((Batch, Seq(3)), &Cpu);
}
