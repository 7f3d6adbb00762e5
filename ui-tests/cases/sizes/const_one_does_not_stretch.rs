// Says: `Const<1>`, `(Batch,)`
use dimwise::prelude::*;

dims! { Batch }

fn main() {
    let predicted = Float::ones((Batch(2), Const::<1>), &Cpu);
    let target = Float::ones((Batch(2),), &Cpu);
    let _ = predicted - target;
}
