//! Whole programs, written as a user would from the manual. That they compile without annotations is half the test.

mod tensor_network;
mod unet;
mod vision_transformer;

use dimwise::{Result, optim::Adam, prelude::*};

/// Trains for a few steps, in each of which every parameter must get a gradient, and gives the first and last loss.
fn train<M: Module>(
    model: &mut M,
    lr: f64,
    steps: usize,
    loss: impl Fn(&M) -> Result<Tensor<Float, ()>>,
) -> Result<[f64; 2]> {
    let (mut optimizer, first) = (Adam::new(lr), loss(model)?.item()?);
    for _ in 0..steps {
        let gradients = loss(model)?.backward()?;
        assert_eq!(gradients.len(), model.parameters().len());
        optimizer.step(model, &gradients)?;
    }
    Ok([first, loss(model)?.item()?])
}
