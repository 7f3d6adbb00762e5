use dimwise::{nn::Param, optim::Sgd, prelude::*};

fn main() -> dimwise::Result<()> {
    let mut weight = Param::new(tensor![1.0]);
    let gradients = Param::new(tensor![1.0]).sum_all().backward()?;
    let _ = Sgd::new(0.1).step(&mut weight, &gradients);
    Ok(())
}
