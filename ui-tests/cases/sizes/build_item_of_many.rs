// Says: `Rgb`, `exactly one element`
use dimwise::prelude::*;

dims! { Rgb = 3 }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Rgb, Const::<5>), &Cpu);
    x.item::<f32>()?;
    Ok(())
}
