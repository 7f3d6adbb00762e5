// Says: `Batch`, `Seq`
use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let (scales, zeros) = (Float::ones((Batch(2),), &Cpu), Int::zeros((Seq(3),), &Cpu));
    let _ = x.fake_quantize_per_channel_affine(&scales, &zeros, Seq, -8..=7);
}
