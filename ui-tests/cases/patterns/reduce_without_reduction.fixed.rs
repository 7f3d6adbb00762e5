use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(3), Hidden(8)), &Cpu);
    let _y = reduce!("b s h -> b h", x, mean);
}
