use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let ids = Int::ones((Batch(2), Seq(3)), &Cpu);
    let _ = 0.5 * ids.to_float();
}
