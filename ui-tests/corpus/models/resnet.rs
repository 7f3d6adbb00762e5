//! A ResNet of two stages with squeeze-and-excitation, and one step of its training.

use dimwise::nn::{BatchNorm, Conv2d, Linear};
use dimwise::{Result, optim::Sgd, prelude::*};

dims! { Batch: Items, Rgb = 3, Height: Space, Width: Space, Narrow = 2, Middle = 4, Wide = 8, Class }

type Features<C, Dev> = Tensor<Float, (Batch, C, Height, Width), Dev>;

/// It halves the picture.
#[derive(Module)]
struct Block<In: Dim, Out: Dim, Dev: Device> {
    conv1: Conv2d<In, Out, Dev>,
    norm1: BatchNorm<Out, Dev>,
    conv2: Conv2d<Out, Out, Dev>,
    norm2: BatchNorm<Out, Dev>,
    excite: Linear<Out, Out, Dev>,
    shortcut: Conv2d<In, Out, Dev>,
}

#[checked]
impl<In: Dim, Out: Dim, Dev: Device> Block<In, Out, Dev> {
    fn new(inputs: In, outputs: Out, rng: &mut Rng, device: &Dev) -> Self {
        Block {
            conv1: Conv2d::new(inputs, outputs, 3, ConvOptions::new().stride(2).padding(1), rng, device),
            norm1: BatchNorm::new(outputs, device),
            conv2: Conv2d::new(outputs, outputs, 3, ConvOptions::new().padding(1), rng, device),
            norm2: BatchNorm::new(outputs, device),
            excite: Linear::new(outputs, outputs, rng, device),
            shortcut: Conv2d::new(inputs, outputs, 1, ConvOptions::new().stride(2), rng, device),
        }
    }

    fn forward(&self, x: &Features<In, Dev>) -> Features<Out, Dev> {
        let y = self.norm1.forward(&self.conv1.forward(x)).relu();
        let y = self.norm2.forward(&self.conv2.forward(&y));
        let gate = self.excite.forward(&y.mean((Height, Width))).sigmoid();
        (y * gate.slice(s![.., .., None, None]) + self.shortcut.forward(x)).relu()
    }
}

#[derive(Module)]
struct ResNet<Dev: Device> {
    stem: Conv2d<Rgb, Narrow, Dev>,
    stage1: Block<Narrow, Middle, Dev>,
    stage2: Block<Middle, Wide, Dev>,
    head: Linear<Wide, Class, Dev>,
}

#[checked]
impl<Dev: Device> ResNet<Dev> {
    fn new(rng: &mut Rng, device: &Dev) -> Self {
        ResNet {
            stem: Conv2d::new(Rgb, Narrow, 3, ConvOptions::new().padding(1), rng, device),
            stage1: Block::new(Narrow, Middle, rng, device),
            stage2: Block::new(Middle, Wide, rng, device),
            head: Linear::new(Wide, Class(8), rng, device),
        }
    }

    fn forward(&self, photos: &Tensor<Int, (Batch, Height, Width, Rgb), Dev>) -> Tensor<Float, (Batch, Class), Dev> {
        let mean = Float::linspace(0.4, 0.5, Rgb, &photos.device());
        let x = photos.to_float().permute((Batch, Rgb, Height, Width)) / 255.0 - mean.slice(s![.., None, None]);
        let x = self.stage1.forward(&self.stem.forward(&x).relu());
        let x = self.stage2.forward(&x);
        self.head.forward(&x.mean((Height, Width)))
    }
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let mut model = ResNet::new(rng, &Cpu);
    let photos = Int::randint((Batch(8), Height(8), Width(8), Rgb), 0..256, rng, &Cpu);
    let labels = Idx::randint((Batch(8),), Class(8), rng, &Cpu);
    let loss = cross_entropy(&model.forward(&photos.flip(Width)), &labels, Class)?;
    Sgd::new(0.5).step(&mut model, &loss.backward()?)?;
    model.eval();
    let logits = model.forward(&photos);
    let accuracy = logits.argmax(Class).eq(&labels).to_float().mean_all();
    let confidence = logits.softmax(Class).amax(Class).mean_all();
    println!("{:.4} {:.4} {:.4}", loss.item::<f32>()?, accuracy.item::<f32>()?, confidence.item::<f32>()?);
    Ok(())
}
