// Says: `Int`, `Float`
use dimwise::prelude::*;

fn main() -> dimwise::Result<()> {
    let w = Float::ones((), &Cpu).requires_grad();
    w.to_int().backward()?;
    Ok(())
}
