// Says: `(Batch,)`, `One`
use dimwise::prelude::*;

dims! { Batch }

fn main() {
    let prediction = Float::ones((Batch(4), One), &Cpu);
    let target = Float::ones((Batch(4),), &Cpu);
    let _ = mse_loss(&prediction, &target);
}
