use dimwise::prelude::*;

dims! { Batch }

fn main() {
    let _ = Float::full((Batch(2),), 0.5, &Cpu);
}
