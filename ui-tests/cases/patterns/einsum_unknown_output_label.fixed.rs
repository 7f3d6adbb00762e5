use dimwise::prelude::*;

dims! { Batch, Seq, Hidden, Out }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let w = Float::ones((Hidden(8), Out(5)), &Cpu);
    let _y = einsum!("b s h, h o -> b s o", x, w);
}
