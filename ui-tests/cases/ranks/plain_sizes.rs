// Says: `not a shape`, `Dyn(3)`
// Repeated: the compiler checks the argument, and then the type of the result.
use dimwise::prelude::*;

fn main() {
    let _ = Float::zeros((2, 3), &Cpu);
}
