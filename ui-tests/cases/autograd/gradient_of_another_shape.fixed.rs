use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() -> dimwise::Result<()> {
    let w = Float::ones((Batch(2), Seq(3)), &Cpu).requires_grad();
    let grads = w.slice(s![0, 0]).backward()?;
    let _: Tensor<Float, (Batch, Seq)> = grads.get(&w).unwrap();
    Ok(())
}
