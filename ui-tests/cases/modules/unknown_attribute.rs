// Says: `name`, `skip`
use dimwise::{nn::Param, prelude::*};

#[derive(Module)]
struct Scale {
    #[module(rename = "weight")]
    gain: Param<()>,
}

fn main() {
    assert_eq!(Scale { gain: Param::new(Float::ones((), &Cpu)) }.parameter_count(), 1);
}
