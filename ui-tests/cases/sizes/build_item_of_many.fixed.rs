use dimwise::prelude::*;

dims! { Rgb = 3 }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Rgb, Const::<5>), &Cpu);
    x.slice(s![0, 0]).item::<f32>()?;
    Ok(())
}
