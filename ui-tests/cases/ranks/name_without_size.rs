// Says: `Batch`, `size`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let _ = Float::zeros((Batch, Seq(3)), &Cpu);
}
