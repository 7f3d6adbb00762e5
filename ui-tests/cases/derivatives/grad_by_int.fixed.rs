use dimwise::{
    autograd::{GradOptions, grad},
    prelude::*,
};

fn main() {
    let ids = tensor![1.0, 2.0].requires_grad();
    let loss = ids.to_float().sum_all();
    grad(&loss, &ids, GradOptions::new()).map(drop).unwrap();
}
