use dimwise::prelude::*;

dims! { Batch, Seq, Hidden, Head }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let _y = rearrange!("b s (h d) -> b h s d", x, h = Head, d = Const::<4>);
}
