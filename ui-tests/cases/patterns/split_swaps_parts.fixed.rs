use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Prod(Batch(2), Seq(2)),), &Cpu);
    let _ = rearrange!("(b s) -> s b", x, s = Seq(2), b = Batch(2));
}
