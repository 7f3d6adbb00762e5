use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() -> dimwise::Result<()> {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    x.slice(s![0, 0]).item::<f32>()?;
    Ok(())
}
