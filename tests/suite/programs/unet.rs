//! A U-Net of any depth, on images whose sides do not halve evenly.

use dimwise::nn::{BatchNorm, Conv2d, ConvTranspose2d, LayerNorm};
use dimwise::{Result, prelude::*};

dims! { Batch, Rgb = 3, Channel, Height, Width, Class = 2 }
type Maps<C, Dev> = Tensor<Float, (Batch, C, Height, Width), Dev>;

#[derive(Module)]
struct Block<In: Dim, Dev: Device> {
    conv: Conv2d<In, Channel, Dev>,
    norm: BatchNorm<Channel, Dev>,
}

impl<In: Dim, Dev: Device> Block<In, Dev> {
    fn new(inputs: In, outputs: usize, rng: &mut Rng, device: &Dev) -> Self {
        let conv = Conv2d::new(inputs, Channel(outputs), 3, ConvOptions::new().padding(1), rng, device);
        Block { conv: conv.without_bias(), norm: BatchNorm::new(Channel(outputs), device) }
    }

    fn forward(&self, x: &Maps<In, Dev>) -> Maps<Channel, Dev> {
        self.norm.forward(&self.conv.forward(x)).hardswish()
    }
}

#[derive(Module)]
struct Level<Dev: Device> {
    down: Block<Channel, Dev>,
    grow: ConvTranspose2d<Channel, Channel, Dev>,
    up: Block<Channel, Dev>,
}

#[derive(Module)]
struct UNet<Dev: Device> {
    stem: Block<Rgb, Dev>,
    levels: Vec<Level<Dev>>,
    norm: LayerNorm<Channel, Dev>,
    head: ConvTranspose2d<Channel, Class, Dev>,
}

impl<Dev: Device> UNet<Dev> {
    fn new(widths: &[usize], rng: &mut Rng, device: &Dev) -> Self {
        let level = |pair: &[usize]| Level {
            down: Block::new(Channel(pair[0]), pair[1], rng, device),
            grow: ConvTranspose2d::new(
                Channel(pair[1]),
                Channel(pair[0]),
                2,
                ConvOptions::new().stride(2),
                rng,
                device,
            ),
            up: Block::new(Channel(2 * pair[0]), pair[0], rng, device),
        };
        UNet {
            levels: widths.windows(2).map(level).collect(),
            stem: Block::new(Rgb, widths[0], rng, device),
            norm: LayerNorm::new(Channel(widths[0]), device),
            head: ConvTranspose2d::new(Channel(widths[0]), Class, 1, ConvOptions::default(), rng, device),
        }
    }

    fn forward(&self, images: &Maps<Rgb, Dev>) -> Maps<Class, Dev> {
        let (mut x, mut skips) = (self.stem.forward(images), Vec::new());
        for level in &self.levels {
            skips.push(x.clone());
            x = level.down.forward(&x.max_pool2d(2));
        }
        for (level, skip) in self.levels.iter().zip(skips).rev() {
            let (_, _, height, width) = skip.dims();
            let grown = level.grow.forward(&x).interpolate((height, width), Interpolation::Linear);
            x = level.up.forward(&cat([skip, grown], Channel));
        }
        self.head.forward(&self.norm.forward_along(&x, Channel))
    }
}

#[test]
fn it_learns_to_segment() -> Result<()> {
    let rng = &mut Rng::new(0);
    let mut model = UNet::new(&[4, 6, 8], rng, &Cpu);
    let images = Float::randn((Batch(2), Rgb, Height(6), Width(9)), rng, &Cpu);
    let labels = images.mean(Rgb).gt(0.0).to_int();
    let [first, last] =
        super::train(&mut model, 0.03, 15, |model| cross_entropy(&model.forward(&images), &labels, Class))?;
    assert!(last < first / 2.0, "{first} to {last}");
    Ok(())
}
