// Says: `not an axis`, `Dyn(n)`
// Repeated: the compiler checks the argument, and then the type of the layer.
use dimwise::{nn::LayerNorm, prelude::*};

fn main() {
    let _ = LayerNorm::new(8, &Cpu);
}
