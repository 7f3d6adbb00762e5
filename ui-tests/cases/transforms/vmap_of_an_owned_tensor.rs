// Says: `item by item`, `borrowing`
use dimwise::{autograd::vmap, prelude::*};

dims! { Batch, Hidden }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    let y = vmap(Batch, x, |x| x.mean(Hidden))?;
    assert_eq!(y.sum_all().item::<f32>()?, 2.0);
    Ok(())
}
