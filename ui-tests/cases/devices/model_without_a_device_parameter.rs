// Says: `Model`, `ToDevice`
use dimwise::{nn::Linear, prelude::*};

#[derive(Module)]
struct Model {
    layer: Linear<Dyn, Dyn>,
}

fn main() {
    let model = Model { layer: Linear::new(Dyn(2), Dyn(2), &mut Rng::new(0), &Cpu) };
    let _ = model.to(&Meta);
}
