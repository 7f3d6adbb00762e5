use dimwise::{autograd::jacobian, prelude::*};

dims! { Batch, Hidden }

fn main() {
    let (w, x) = (Float::ones((Batch(2), Hidden(3)), &Cpu), Float::ones((Hidden(3),), &Cpu));
    let slopes = jacobian(|x| w.matmul(x), &x).unwrap();
    let _: Tensor<Float, (Batch, Hidden)> = slopes;
}
