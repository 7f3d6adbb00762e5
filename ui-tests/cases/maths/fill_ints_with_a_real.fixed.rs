use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let mut ids = Int::ones((Batch(2), Seq(3)), &Cpu);
    ids.fill_(5);
}
