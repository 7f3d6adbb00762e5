// Says: `(Batch, Seq)`, `(Batch,)`
use dimwise::prelude::*;

dims! { Batch, Seq, Key }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let _ = x.with_dims((Batch,))?;
    Ok(())
}
