use dimwise::{nn::GroupNorm, prelude::*};

dims! { Batch, Seq, Hidden }

fn main() {
    let x = Float::ones((Batch(2), Seq(5), Hidden(8)), &Cpu);
    let _ = GroupNorm::new(2, Hidden(8), &Cpu).forward(&x.movedim(Hidden, Axis::<1>));
}
