use dimwise::prelude::*;

dims! { Batch, Seq, Hidden, Head, HeadDim = 4 }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let _y = rearrange!("b s (n h d) -> n b h s d", x, n = Const::<2>, h = Head, d = HeadDim);
}
