// Says: `Batch`, `Seq`, `PartsMustKeepTheirOrder`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Prod(Batch(2), Seq(2)),), &Cpu);
    let _ = rearrange!("(s b) -> s b", x, s = Seq(2), b = Batch(2));
}
