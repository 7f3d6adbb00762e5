use dimwise::prelude::*;

fn main() {
    let _ = Int::arange(Dyn(8), &Cpu).to_float();
}
