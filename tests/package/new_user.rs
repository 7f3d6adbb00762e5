//! The program that `.ci/package` builds in a new crate, whose only dependency is dimwise, renamed to `tensors`.
//! It uses every macro, and trains a small model.

use tensors::{nn::Linear, optim::AdamW, prelude::*};

dims! { Batch, Height, Width, Hidden, Class = 2 }

#[derive(Module)]
struct Classifier<Dev: Device = Cpu> {
    up: Linear<Prod<Height, Width>, Hidden, Dev>,
    #[module(name = "head")]
    down: Linear<Hidden, Class, Dev>,
}

impl<Dev: Device> Classifier<Dev> {
    fn forward(&self, images: &Tensor<Float, (Batch, Height, Width), Dev>) -> Tensor<Float, (Batch, Class), Dev> {
        let pixels = rearrange!("b h w -> b (h w)", images);
        self.down.forward(&self.up.forward(&pixels).relu())
    }
}

fn main() -> tensors::Result<()> {
    let m = tensor![[1.0, 2.0], [3.0, 4.0]];
    assert_close!(einsum!("ij,jk->ik", m, m).slice(s![-1, ..]), tensor![15.0, 22.0]);
    assert_close!(repeat!("c -> r c", reduce!("r c -> c", m, max), r = Const::<1>), tensor![[3.0, 4.0]]);

    // The class is whether an image's first row is brighter than its last.
    let rng = &mut Rng::new(0);
    let images = Float::randn((Batch(256), Height(8), Width(8)), rng, &Cpu);
    let labels = (images.slice(s![.., 0]) - images.slice(s![.., -1])).sum(Width).gt(0.0).to_int();
    eval!(images, labels)?;

    let mut model = Classifier {
        up: Linear::new(Prod(Height(8), Width(8)), Hidden(32), rng, &Cpu),
        down: Linear::new(Hidden(32), Class, rng, &Cpu),
    };
    let mut optimizer = AdamW::new(0.02);
    let mut losses = Vec::new();
    for _ in 0..40 {
        let loss = cross_entropy(&model.forward(&images), &labels, Class)?;
        optimizer.step(&mut model, &loss.backward()?)?;
        losses.push(loss.item::<f32>()?);
    }
    let (first, last) = (losses[0], losses[losses.len() - 1]);
    println!("the loss fell from {first:.4} to {last:.4}");
    assert!(first > 0.5 && last < 0.05);

    let moved = model.to(&Lazy::new(Cpu));
    assert_eq!(moved.parameters()[2].0, "head.weight");
    Ok(())
}
