use dimwise::{nn::LayerNorm, prelude::*};

fn main() {
    let _ = LayerNorm::new(Dyn(8), &Cpu);
}
