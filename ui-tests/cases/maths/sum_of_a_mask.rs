// Says: `Bool`, `Int`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let mask = Bool::ones((Batch(2), Seq(3)), &Cpu);
    let _ = mask.sum_all();
}
