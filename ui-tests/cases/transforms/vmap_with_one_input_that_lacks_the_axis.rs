// Says: `(Hidden,)`, `has no axis`, `Batch`
use dimwise::{autograd::vmap, prelude::*};

dims! { Batch, Hidden }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Batch(2), Hidden(3)), &Cpu);
    let w = Float::ones((Hidden(3),), &Cpu);
    let y = vmap(Batch, (&x, &w), |(x, w)| (x * w).sum(Hidden))?;
    assert_eq!(y.sum(Batch).item::<f32>()?, 6.0);
    Ok(())
}
