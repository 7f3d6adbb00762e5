use dimwise::prelude::*;

dims! { Batch, Hidden }

type Activations = Tensor<Float, (Batch, Hidden)>;

#[checked]
fn apply(x: &Activations) -> Activations {
    let hidden = x.relu();
    let hidden = hidden.tanh();
    hidden + 1.0
}

fn main() {
    let _ = apply(&Float::ones((Batch(2), Hidden(2)), &Cpu));
}
