// Says: `Hidden`, `Seq`
use dimwise::prelude::*;

dims! { Seq, Hidden }

fn main() {
    let x = Float::ones((Seq(4), Hidden(4)), &Cpu);
    let weight = Float::ones((Seq(4),), &Cpu);
    let weight = Some(&weight);
    let _ = x.rms_norm(weight, 1e-5);
}
