// Says: `Linear<In, Out>`, `Linear<Out, In>`
use dimwise::{nn::Linear, prelude::*};

#[derive(Module)]
struct Block<In: Dim, Out: Dim> {
    layer: Linear<In, Out>,
}

#[checked]
impl<In: Dim, Out: Dim> Block<In, Out> {
    fn new(inputs: In, outputs: Out, rng: &mut Rng) -> Self {
        Block { layer: Linear::new(outputs, inputs, rng, &Cpu) }
    }
}

fn main() {
    assert_eq!(Block::new(Dyn(2), Dyn(3), &mut Rng::new(0)).parameter_count(), 9);
}
