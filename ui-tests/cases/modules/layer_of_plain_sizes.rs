// Says: `not an axis`, `Dyn(n)`
use dimwise::{nn::LayerNorm, prelude::*};

fn main() {
    let _ = LayerNorm::new(8, &Cpu);
}
