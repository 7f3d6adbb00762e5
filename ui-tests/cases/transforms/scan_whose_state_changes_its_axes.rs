// Says: `the state is`, `(Hidden,)`
use dimwise::{autograd::scan, prelude::*};

dims! { Batch, Hidden }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    let (total, ()) = scan(Batch, &x, Float::zeros((), &Cpu), |total, x| (total + x, ()))?;
    assert_eq!(total.item::<f32>()?, 6.0);
    Ok(())
}
