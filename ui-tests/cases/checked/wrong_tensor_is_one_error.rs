// Says: `(Batch, Class)`, `(Batch, Hidden)`
use dimwise::prelude::*;

dims! { Batch, Hidden, Class }

#[checked]
fn scores(
    x: &Tensor<Float, (Batch, Hidden)>,
    weight: &Tensor<Float, (Hidden, Class)>,
) -> Tensor<Float, (Batch, Class)> {
    let projected = x.matmul(weight);
    x.relu()
}

fn main() {
    let _ = scores(&Float::ones((Batch(2), Hidden(2)), &Cpu), &Float::ones((Hidden(2), Class(2)), &Cpu));
}
