use dimwise::prelude::*;

struct Unit;

fn main() {
    let _ = (Unit, Cpu);
}
