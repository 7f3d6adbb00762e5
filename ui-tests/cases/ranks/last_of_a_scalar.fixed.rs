use dimwise::prelude::*;

fn main() {
    let x = Float::ones((One,), &Cpu);
    let _ = x.size(Last);
}
