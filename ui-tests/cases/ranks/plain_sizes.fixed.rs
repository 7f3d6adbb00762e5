use dimwise::prelude::*;

fn main() {
    let _ = Float::zeros((Dyn(2), Dyn(3)), &Cpu);
}
