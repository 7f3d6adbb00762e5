// Says: `Resizable`
use dimwise::{nn::Conv1d, prelude::*};

dims! { In, Out, Time }

#[checked]
fn filter<T: Dim>(layer: &Conv1d<In, Out>, x: &Tensor<Float, (In, T)>) -> Tensor<Float, (Out, T)> {
    layer.forward(x)
}

fn main() {
    let layer = Conv1d::new(In(1), Out(1), 2, ConvOptions::new(), &mut Rng::new(0), &Cpu);
    assert_eq!(filter(&layer, &Float::ones((In(1), Time(3)), &Cpu)).size(Time), 2);
}
