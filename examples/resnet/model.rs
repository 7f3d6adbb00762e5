//! A ResNet of basic blocks, with the names that timm's checkpoints use.

use dimwise::{
    nn::{BatchNorm, Conv2d, Linear},
    prelude::*,
};
use std::collections::BTreeMap;

dims! { pub Batch: Items, pub Rgb = 3, pub Height: Space, pub Width: Space, pub Class }
// Each stage's channels are an axis of their own, so that no layer fits another stage, or its own the wrong way round.
dims! { Channel1 = 64, Channel2 = 128, Channel3 = 256, Channel4 = 512 }

type Features<Channel, Dev> = Tensor<Float, (Batch, Channel, Height, Width), Dev>;
pub type Pictures<Dev> = Features<Rgb, Dev>;

#[derive(Module)]
pub struct ResNet<Dev: Device> {
    conv1: Conv2d<Rgb, Channel1, Dev>,
    bn1: BatchNorm<Channel1, Dev>,
    layer1: Vec<Block<Channel1, Channel1, Dev>>,
    layer2: Stage<Channel1, Channel2, Dev>,
    layer3: Stage<Channel2, Channel3, Dev>,
    layer4: Stage<Channel3, Channel4, Dev>,
    fc: Linear<Channel4, Class, Dev>,
}

#[checked]
impl<Dev: Device> ResNet<Dev> {
    /// A model with random weights, and `depths` blocks in its stages.
    pub fn new(depths: [usize; 4], classes: Class, rng: &mut Rng, device: &Dev) -> Self {
        ResNet {
            conv1: conv(Rgb, Channel1, 7, 2, rng, device),
            bn1: BatchNorm::new(Channel1, device),
            layer1: (0..depths[0]).map(|_| Block::new(Channel1, Channel1, 1, rng, device)).collect(),
            layer2: Stage::new(Channel1, Channel2, depths[1], rng, device),
            layer3: Stage::new(Channel2, Channel3, depths[2], rng, device),
            layer4: Stage::new(Channel3, Channel4, depths[3], rng, device),
            fc: Linear::new(Channel4, classes, rng, device),
        }
    }

    /// A score for each class.
    pub fn forward(&self, pictures: &Pictures<Dev>) -> Tensor<Float, (Batch, Class), Dev> {
        let x = self.bn1.forward(&self.conv1.forward(pictures)).relu();
        let x = x.max_pool2d(PoolOptions::new(3).stride(2).padding(1));
        let x = self.layer1.iter().fold(x, |x, block| block.forward(&x, &x));
        let x = self.layer4.forward(&self.layer3.forward(&self.layer2.forward(&x)));
        self.fc.forward(&x.mean((Height, Width)))
    }
}

/// Blocks numbered from 0, of which the first halves the picture and changes the channels.
#[derive(Module)]
struct Stage<In: Dim, Out: Dim, Dev: Device> {
    #[module(name = "0")]
    first: Block<In, Out, Dev>,
    /// Gives the first block's shortcut the shape of its output.
    #[module(name = "0.downsample")]
    downsample: (Conv2d<In, Out, Dev>, BatchNorm<Out, Dev>),
    #[module(name = "")]
    others: BTreeMap<usize, Block<Out, Out, Dev>>,
}

#[checked]
impl<In: Dim, Out: Dim, Dev: Device> Stage<In, Out, Dev> {
    fn new(inputs: In, outputs: Out, depth: usize, rng: &mut Rng, device: &Dev) -> Self {
        Stage {
            first: Block::new(inputs, outputs, 2, rng, device),
            downsample: (conv(inputs, outputs, 1, 2, rng, device), BatchNorm::new(outputs, device)),
            others: (1..depth).map(|number| (number, Block::new(outputs, outputs, 1, rng, device))).collect(),
        }
    }

    fn forward(&self, x: &Features<In, Dev>) -> Features<Out, Dev> {
        let (conv, norm) = &self.downsample;
        let x = self.first.forward(x, &norm.forward(&conv.forward(x)));
        self.others.values().fold(x, |x, block| block.forward(&x, &x))
    }
}

#[derive(Module)]
struct Block<In: Dim, Out: Dim, Dev: Device> {
    conv1: Conv2d<In, Out, Dev>,
    bn1: BatchNorm<Out, Dev>,
    conv2: Conv2d<Out, Out, Dev>,
    bn2: BatchNorm<Out, Dev>,
}

#[checked]
impl<In: Dim, Out: Dim, Dev: Device> Block<In, Out, Dev> {
    fn new(inputs: In, outputs: Out, stride: usize, rng: &mut Rng, device: &Dev) -> Self {
        Block {
            conv1: conv(inputs, outputs, 3, stride, rng, device),
            bn1: BatchNorm::new(outputs, device),
            conv2: conv(outputs, outputs, 3, 1, rng, device),
            bn2: BatchNorm::new(outputs, device),
        }
    }

    fn forward(&self, x: &Features<In, Dev>, shortcut: &Features<Out, Dev>) -> Features<Out, Dev> {
        let change = self.bn1.forward(&self.conv1.forward(x)).relu();
        (self.bn2.forward(&self.conv2.forward(&change)) + shortcut).relu()
    }
}

/// It is padded so that only the stride shrinks the picture. A bias would be lost in the norm that follows.
fn conv<In: Dim, Out: Dim, Dev: Device>(
    inputs: In,
    outputs: Out,
    kernel: usize,
    stride: usize,
    rng: &mut Rng,
    device: &Dev,
) -> Conv2d<In, Out, Dev> {
    Conv2d::new(inputs, outputs, kernel, ConvOptions::new().stride(stride).padding(kernel / 2), rng, device)
        .without_bias()
}
