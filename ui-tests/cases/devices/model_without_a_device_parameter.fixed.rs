use dimwise::{nn::Linear, prelude::*};

#[derive(Module)]
struct Model<Dev: Device> {
    layer: Linear<Dyn, Dyn, Dev>,
}

fn main() {
    let model = Model { layer: Linear::new(Dyn(2), Dyn(2), &mut Rng::new(0), &Cpu) };
    let _ = model.to(&Meta);
}
