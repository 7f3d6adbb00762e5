// Says: `Rgb`, `Const<4>`
use dimwise::prelude::*;

dims! { Seq, Rgb = 3 }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Rgb, Const::<5>), &Cpu);
    let _ = x.with_dims((Const::<4>, Seq))?;
    Ok(())
}
