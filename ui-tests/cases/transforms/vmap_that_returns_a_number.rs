// Says: `cannot return`, `f32`
use dimwise::{autograd::vmap, prelude::*};

dims! { Batch, Hidden }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    let y = vmap(Batch, &x, |x| x.sum(Hidden).item::<f32>())?;
    assert_eq!(y.shape(), [2]);
    Ok(())
}
