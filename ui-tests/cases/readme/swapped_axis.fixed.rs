use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() -> dimwise::Result<()> {
    let x = Float::randn((Batch(8), Seq(8), Hidden(64)), &mut Rng::new(0), &Cpu);
    let w = Float::ones((Seq(8), Hidden(64)), &Cpu).requires_grad();
    let loss = (x.mean(Batch) * &w).square().mean_all();
    println!("{}", loss.backward()?.get(&w).unwrap());
    Ok(())
}
