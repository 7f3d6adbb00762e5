// Says: `Seq`, `Hidden`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let index = Int::zeros((Batch(2), Seq(5)), &Cpu);
    let _ = x.gather(Hidden, &index).unwrap();
}
