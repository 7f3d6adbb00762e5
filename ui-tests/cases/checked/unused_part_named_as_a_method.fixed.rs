use dimwise::prelude::*;

dims! { Batch, Hidden }

type Activations = Tensor<Float, (Batch, Hidden)>;

#[checked]
fn apply(x: &Activations) -> Activations {
    no_grad(|| {
        let (sin, cos) = (x.sin(), x.cos());
        sin.cos() * cos
    })
}

fn main() {
    let _ = apply(&Float::ones((Batch(2), Hidden(2)), &Cpu));
}
