use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let ids = Int::ones((Batch(2), Seq(3)), &Cpu);
    let _ = ids.to_float().exp();
}
