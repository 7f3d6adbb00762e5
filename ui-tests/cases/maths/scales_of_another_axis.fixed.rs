use dimwise::prelude::*;

dims! { Batch, Seq }

fn main() {
    let x = Float::ones((Batch(2), Seq(3)), &Cpu);
    let (scales, zeros) = (Float::ones((Batch(2),), &Cpu), Int::zeros((Batch(2),), &Cpu));
    let _ = x.fake_quantize_per_channel_affine(&scales, &zeros, Batch, -8..=7).unwrap();
}
