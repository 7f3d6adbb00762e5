use dimwise::prelude::*;

#[derive(Module)]
struct Scale {
    gain: dimwise::nn::Param<()>,
}

fn main() {
    assert!(size_of::<Scale>() > 0);
}
