// Says: `function`, `impl`
use dimwise::prelude::*;

#[checked]
struct Unit;

fn main() {
    let _ = (Unit, Cpu);
}
