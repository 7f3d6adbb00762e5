// Says: `Seq`, `Batch`
use dimwise::prelude::*;

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let index = Int::zeros((Seq(5), Batch(2), One), &Cpu);
    let _ = x.gather(Hidden, &index).unwrap();
}
