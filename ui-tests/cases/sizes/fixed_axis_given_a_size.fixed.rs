use dimwise::prelude::*;

dims! { Rgb = 3 }

fn main() {
    let _ = Float::ones((Rgb,), &Cpu);
}
