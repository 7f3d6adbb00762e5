// Says: `Float`, `Int`
use dimwise::{
    autograd::{GradOptions, grad},
    prelude::*,
};

fn main() {
    let ids = tensor![1, 2];
    let loss = ids.to_float().sum_all();
    grad(&loss, &ids, GradOptions::new()).map(drop).unwrap();
}
