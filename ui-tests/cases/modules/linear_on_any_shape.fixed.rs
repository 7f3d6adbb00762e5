use dimwise::{nn::Linear, prelude::*};

dims! { Hidden }

fn apply<D: Axes<Last = Hidden>>(layer: &Linear<Hidden, Hidden>, x: &Tensor<Float, D>) {
    let _ = layer.forward(x);
}

fn main() {
    let layer = Linear::new(Hidden(3), Hidden(3), &mut Rng::new(0), &Cpu);
    apply(&layer, &Float::ones((Hidden(3),), &Cpu));
}
