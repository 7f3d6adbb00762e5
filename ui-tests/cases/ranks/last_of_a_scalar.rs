// Says: `()`, `Last`
use dimwise::prelude::*;

fn main() {
    let x = Float::ones((), &Cpu);
    let _ = x.size(Last);
}
