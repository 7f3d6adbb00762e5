// Says: `not an axis`, `Dyn(n)`
use dimwise::prelude::*;

fn main() {
    let _ = Int::arange(8, &Cpu).to_float();
}
