// Says: `(Hidden,)`, `has no axis`, `Batch`
use dimwise::{autograd::vmap, prelude::*};

dims! { Batch, Hidden }

fn main() -> dimwise::Result<()> {
    let w = Float::ones((Hidden(3),), &Cpu);
    let y = vmap(Batch, &w, |w| w * 2.0)?;
    assert_eq!(y.sum_all().item::<f32>()?, 6.0);
    Ok(())
}
