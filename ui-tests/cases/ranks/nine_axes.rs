// Says: `up to 8 axes`
// Repeated: the compiler checks the argument, and then the type of the result.
use dimwise::prelude::*;

fn main() {
    let _ = Float::zeros((One, One, One, One, One, One, One, One, One), &Cpu);
}
