// Says: `not a shape`, `Dyn(3)`
use dimwise::prelude::*;

fn main() {
    let _ = Float::zeros((2, 3), &Cpu);
}
