// Says: `Float`, `i64`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    x.to_vec::<i64>()?;
    Ok(())
}
