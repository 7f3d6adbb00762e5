// Says: `is not a module`, `Param`
use dimwise::prelude::*;

#[derive(Module)]
struct Scale {
    gain: Tensor<Float, ()>,
}

fn main() {
    assert!(size_of::<Scale>() > 0);
}
