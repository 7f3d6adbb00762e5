// Says: `independent items`, `Batch`
use dimwise::{autograd::scan, prelude::*};

dims! { Batch: Items, Hidden }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    let (total, ()) = scan(Batch, &x, Float::zeros((), &Cpu), |total, x| (total + x.sum_all(), ()))?;
    assert_eq!(total.item::<f32>()?, 6.0);
    Ok(())
}
